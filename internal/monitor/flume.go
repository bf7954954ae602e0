package monitor

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/engine"
)

// attributes are those of one of Flume's MBeans. It shows every value as a string.
type attributes map[string]string

// flumeMetrics returns the counters under Flume's names, by "SOURCE.r1" and the like.
func flumeMetrics(status engine.Status) map[string]attributes {
	all := map[string]attributes{}
	add := func(kind, name string, started time.Time, counts map[string]int64) attributes {
		a := attributes{"Type": kind, "StartTime": strconv.FormatInt(started.UnixMilli(), 10), "StopTime": "0"}
		a.addCounts(counts)
		all[kind+"."+name] = a
		return a
	}
	for _, s := range status.Sources {
		a := add("SOURCE", s.Name, s.Started, sourceCounts(s))
		if strings.EqualFold(s.Type, "kafka") {
			a.addCounts(kafkaReaderCounts(s.Counters))
			a.addCounts(map[string]int64{"KafkaEmptyCount": s.Counters.EmptyFetches.Load()})
		}
	}
	for _, c := range status.Channels {
		a := add("CHANNEL", c.Name, c.Started, channelCounts(c))
		a["ChannelFillPercentage"] = javaDouble(100 * fill(c))
		if strings.EqualFold(c.Type, "file") || strings.EqualFold(c.Type, "spillablememory") {
			a["Open"] = "true"
			a.addCounts(map[string]int64{
				"Closed": 0, "Unhealthy": oneIf(c.Problem != nil), "EventPutErrorCount": c.Refused, "EventTakeErrorCount": c.Damaged,
				"CheckpointWriteErrorCount": 0, "CheckpointBackupWriteErrorCount": 0,
			})
		}
		if strings.EqualFold(c.Type, "kafka") {
			a.addCounts(kafkaChannelCounts(c))
		}
	}
	for _, s := range status.Sinks {
		a := add("SINK", s.Name, s.Started, sinkCounts(s))
		if strings.EqualFold(s.Type, "kafka") {
			a.addCounts(kafkaWriterCounts(s))
		}
	}
	return all
}

func (a attributes) addCounts(counts map[string]int64) {
	for name, count := range counts {
		a[name] = strconv.FormatInt(count, 10)
	}
}

func sourceCounts(s engine.SourceStatus) map[string]int64 {
	c := s.Counters
	batches, batchesAccepted := c.BatchAppends.Load(), c.BatchAppendsAccepted.Load()
	if batches+c.Appends.Load() == 0 { // The source has no calls to count.
		batches, batchesAccepted = s.Batches, s.Batches-s.Refusals
	}
	return map[string]int64{
		// To Flume, an event that an interceptor drops is accepted.
		"EventReceivedCount": s.Received, "EventAcceptedCount": s.Received - s.TurnedAway,
		"AppendReceivedCount": c.Appends.Load(), "AppendAcceptedCount": c.AppendsAccepted.Load(),
		"AppendBatchReceivedCount": batches, "AppendBatchAcceptedCount": batchesAccepted,
		"OpenConnectionCount": openConnections(s.ComponentStatus),
		"EventReadFail":       c.Refused.Load(), "ChannelWriteFail": s.Refusals, "GenericProcessingFail": s.Errors,
	}
}

func channelCounts(c engine.ChannelStatus) map[string]int64 {
	taken, delivered := c.Taken, c.Delivered
	if c.Reader != nil {
		taken, delivered = c.Reader.Received, c.Reader.Accepted
	}
	return map[string]int64{
		"ChannelSize": c.Waiting, "ChannelCapacity": c.Capacity,
		"EventPutAttemptCount": c.Accepted + c.Refused + c.Dropped, "EventPutSuccessCount": c.Accepted,
		"EventTakeAttemptCount": taken, "EventTakeSuccessCount": delivered,
	}
}

func sinkCounts(s engine.SinkStatus) map[string]int64 {
	c := s.Counters
	return map[string]int64{
		"ConnectionCreatedCount": c.ConnectionsOpened.Load(), "ConnectionClosedCount": c.ConnectionsClosed.Load(),
		"ConnectionFailedCount": c.ConnectionsFailed.Load(),
		// A sink waits for a batch and takes it whole, so none is empty or short.
		"BatchCompleteCount": s.Batches, "BatchEmptyCount": 0, "BatchUnderflowCount": 0,
		"EventDrainAttemptCount": s.Attempted, "EventDrainSuccessCount": delivered(s),
		"EventWriteFail": s.Errors, "ChannelReadFail": 0,
	}
}

func kafkaReaderCounts(c *component.Counters) map[string]int64 {
	return map[string]int64{"KafkaEventGetTimer": milliseconds(&c.Fetching), "KafkaCommitTimer": milliseconds(&c.Committing)}
}

func kafkaWriterCounts(s engine.SinkStatus) map[string]int64 {
	return map[string]int64{"KafkaEventSendTimer": milliseconds(&s.Counters.Sending), "RollbackCount": s.Errors}
}

// kafkaChannelCounts has zeros for a half that does not run.
func kafkaChannelCounts(c engine.ChannelStatus) map[string]int64 {
	unused := engine.ComponentStatus{Counters: new(component.Counters)}
	counts := kafkaReaderCounts(cmp.Or(c.Reader, &engine.SourceStatus{ComponentStatus: unused}).Counters)
	maps.Copy(counts, kafkaWriterCounts(*cmp.Or(c.Writer, &engine.SinkStatus{ComponentStatus: unused})))
	return counts
}

func milliseconds(nanoseconds *atomic.Int64) int64 {
	return time.Duration(nanoseconds.Load()).Milliseconds()
}

// delivered leaves out the dead letters. They are counted a moment before their commit.
func delivered(s engine.SinkStatus) int64 { return max(s.Delivered-s.DeadLetters, 0) }

func openConnections(s engine.ComponentStatus) int64 {
	closed := s.Counters.ConnectionsClosed.Load() // first, so that the result is not negative
	return s.Counters.ConnectionsOpened.Load() - closed
}

// fill is at most 1, although an empty channel admits a batch of any size.
func fill(c engine.ChannelStatus) float64 {
	return min(float64(c.Waiting)/float64(max(c.Capacity, 1)), 1)
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

// javaDouble writes a number from 0 to 100 as Double.toString does.
func javaDouble(x float64) string {
	digits, exponent := strconv.FormatFloat(x, 'f', -1, 64), ""
	if 0 < x && x < 1e-3 {
		digits, exponent, _ = strings.Cut(strconv.FormatFloat(x, 'e', -1, 64), "e-")
		exponent = "E-" + strings.TrimLeft(exponent, "0")
	}
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	return digits + exponent
}
