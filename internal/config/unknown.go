package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/component"
)

// absentType is one of Flume's own types that Millrace does not have.
type absentType struct {
	kind kind
	// names are the type's short names and, ending in a dot, its Java packages.
	names   string
	title   string
	instead string
}

var absentTypes = [...]absentType{
	{sources, "jms org.apache.flume.source.jms.", "JMS source",
		"have a bridge forward the queue to the http or Kafka source, or keep one Flume agent for it with an avro sink to this one"},
	{sources, "org.apache.flume.source.twitter. com.cloudera.flume.source.twittersource", "Twitter source",
		"run a client that prints one JSON object per line under the exec source"},
	{sources, "org.apache.flume.source.avrolegacy. org.apache.flume.source.thriftlegacy.", "legacy source for Flume 0.9",
		"move the senders to the avro or thrift source"},
	{sinks, "irc org.apache.flume.sink.irc.", "IRC sink", "post to a chat webhook with the http sink"},
	{sinks, "org.apache.flume.sink.kite.", "Kite dataset sink", "write Avro files to the dataset's folder with the hdfs sink"},
	{sinks, "org.apache.flume.sink.kudu. org.apache.kudu.flume.", "Kudu sink", "use the Kafka sink and load Kudu from the topic"},
	{sinks, "morphline_solr org.apache.flume.sink.solr.", "Morphline Solr sink", "post JSON to Solr's update handler with the http sink"},
	{interceptors, "org.apache.flume.sink.solr.morphline.morphlineinterceptor", "Morphline interceptor",
		"the json, expr and regex interceptors do most of its work; see docs/recipes.md"},
}

func (t absentType) matches(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(strings.Fields(t.names), func(known string) bool {
		return name == known || strings.Contains(known, ".") && strings.HasPrefix(name, known)
	})
}

// explainUnknownType says why name is none of specs, and what to do.
func explainUnknownType[T any](of kind, name string, specs component.Specs[T]) string {
	for _, absent := range absentTypes {
		if absent.kind == of && absent.matches(name) {
			return fmt.Sprintf("the %s is not supported; %s", absent.title, absent.instead)
		}
	}
	known := specs.Types()
	for _, spec := range specs {
		known = append(known, spec.Aliases...)
	}
	likely := nearest(name, known)
	if _, found := specs.Find(name + "$Builder"); found {
		likely = name + "$Builder"
	}
	isClass := strings.ContainsAny(name, ".$")
	switch namesake := namesakeOf(of, name, specs.Types()); {
	case likely != "" && isClass:
		return fmt.Sprintf("there is no %s type %q, and Java classes cannot be loaded; did you mean %s?", of.singular(), name, likely)
	case likely != "":
		return fmt.Sprintf("there is no %s type %q; did you mean %s?", of.singular(), name, likely)
	case isClass && namesake != "":
		return fmt.Sprintf("%s is a Java class that is not built in, and Java classes cannot be loaded; by its name the %s %s "+
			"may replace it, with the keys in docs/reference", name, namesake, of.singular())
	case isClass:
		return fmt.Sprintf("%s is a Java class that is not built in, and Java classes cannot be loaded; "+
			"docs/recipes.md shows built-in replacements, and how to add your own %s in Go", name, of.singular())
	default:
		return fmt.Sprintf("there is no %s type %q; use one of %s", of.singular(), name, strings.Join(specs.Types(), ", "))
	}
}

// namesakeOf returns the type that a custom source's or sink's class is named after, or "".
// The names of interceptors say too little about what they do.
func namesakeOf(of kind, class string, types []string) (namesake string) {
	if of != sources && of != sinks {
		return ""
	}
	name := strings.TrimSuffix(strings.ToLower(class[strings.LastIndexByte(class, '.')+1:]), of.singular())
	name = strings.NewReplacer("jdbc", "sql", "dirtail", "taildir").Replace(name)
	for _, candidate := range types {
		// A short type, such as seq or exec, may be part of any word.
		lower := strings.ToLower(candidate)
		if len(candidate) > len(namesake) && (strings.HasSuffix(name, lower) && !strings.HasSuffix(name, "nosql") || len(lower) > len("exec") && strings.Contains(name, lower)) {
			namesake = candidate
		}
	}
	return namesake
}
