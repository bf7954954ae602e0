// Package elasticsearch is the sink that indexes events through the bulk API of
// Elasticsearch and OpenSearch.
package elasticsearch

import (
	"github.com/millrace-dev/millrace/component"
)

const flumePackage = "org.apache.flume.sink.elasticsearch."

// Spec describes the elasticsearch sink.
func Spec() component.Spec[component.Sink] {
	return component.Spec[component.Sink]{
		Type:    "elasticsearch",
		Aliases: []string{"opensearch", flumePackage + "ElasticSearchSink"},
		Doc: "Indexes events in Elasticsearch 7 or later, or OpenSearch, through the bulk API. Each document's id comes from the " +
			"event's place in its stream, so one that is sent again is not stored again. A document that the server will never " +
			"take goes to the dead letters. See [elasticsearch.md](../elasticsearch.md).",
		New: configure,
	}
}

func configure(s *component.Settings) component.Sink {
	k := &sink{cluster: readCluster(s)}
	dataStream := s.Key("dataStream", "Whether indexName is a data stream: no date is added to the name, and every document gets `@timestamp`.").
		Default("false").Bool()
	k.indexes = readIndexes(s, dataStream)
	k.documents = readDocuments(s, dataStream)

	if s.Key("documentId", "`position` makes retries harmless. `none` lets the server choose ids, as time-series indexes demand; a retry may then repeat events.").
		Default("position").Choice("position", "none") == "position" {
		k.ids = &ids{kind: k.documents.name}
		k.cluster.repeatable = true
	}

	batchSize := s.Key("batchSize", "The most events in one request; unset, only maxRequestSize limits it.")
	if k.perRequest = batchSize.IntBetween(1, 1<<31-1); k.perRequest > 0 && k.perRequest < 1000 {
		batchSize.Remarkf("makes the server sync its log for every %d events; remove it to index several times faster", k.perRequest)
	}
	k.requestSize.Store(int64(s.Key("maxRequestSize", "The bytes at which a request ends, before compression. It shrinks if the server answers 413.").
		Default("2097152").IntBetween(smallestRequest, 1<<30)))
	k.slots = make(chan struct{}, s.Key("maxInFlight", "How many requests may be under way at once.").Default("4").IntBetween(1, 256))

	s.NoEffect("Indexes no longer have mapping types.", "indexType")
	s.NoEffect("Only the transport protocol named the cluster.", "clusterName")
	s.NoEffect("Flume's own clients and serializers take no settings.", "client.<key>", "serializer.<key>")
	ttl := s.Key("ttl", "Documents no longer expire one by one; delete old indexes with a lifecycle policy.")
	ttl.NoEffect()
	if ttl.IsSet() {
		ttl.Warnf("nothing will expire unless the server has a lifecycle policy for these indexes; add one, and remove this key")
	}
	return k
}
