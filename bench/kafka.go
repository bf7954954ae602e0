//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/test/interop/rig"
)

const (
	topicPartitions = 4
	filledTopic     = "input"
)

// A kafkaSource is a broker with the input in filledTopic.
type kafkaSource struct {
	*rig.Kafka
	client *kgo.Client
	trials int
}

// serveFromKafka also warms the broker up, by filling the topic and reading it once.
func serveFromKafka(j *job) (server, error) {
	if _, err := rig.Debian("kcat", "kcat"); err != nil {
		return nil, err
	}
	broker, err := rig.StartKafka(rig.KafkaOptions{JVM: []string{rig.FullSpeed, "-Xmx1g"}})
	if err != nil {
		return nil, err
	}
	s := &kafkaSource{Kafka: broker}
	if s.client, err = kgo.NewClient(kgo.SeedBrokers(broker.Address)); err != nil {
		broker.Stop()
		return nil, err
	}
	if err = s.create(filledTopic); err == nil {
		err = errors.Join(
			s.kcat(nil, "-P", "-t", filledTopic, "-z", "lz4", "-l", j.Input),
			s.kcat(nil, "-G", "warm", "-X", "auto.offset.reset=earliest", "-e", filledTopic))
	}
	if err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *kafkaSource) kcat(output *os.File, args ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "kcat", append([]string{"-q", "-b", s.Address}, args...)...)
	cmd.Stderr = os.Stderr
	if output != nil {
		cmd.Stdout = output
	}
	return cmd.Run()
}

func (s *kafkaSource) create(topic string) error {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: topicPartitions, ReplicationFactor: 1}}
	response, err := request.RequestWith(context.Background(), s.client)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(response.Topics[0].ErrorCode); err != nil {
		return err
	}
	return s.Await(func(*rig.Server) error { _, err := s.count(topic); return err })
}

func (s *kafkaSource) delete(topic string) error {
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.TopicNames, request.Topics = []string{topic}, []kmsg.DeleteTopicsRequestTopic{{Topic: &topic}}
	_, err := request.RequestWith(context.Background(), s.client)
	return err
}

// count returns how many events a topic holds.
func (s *kafkaSource) count(topic string) (total int64, err error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic}}
	for i := range int32(topicPartitions) {
		latest := kmsg.ListOffsetsRequestTopicPartition{Partition: i, CurrentLeaderEpoch: -1, Timestamp: -1}
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, latest)
	}
	response, err := request.RequestWith(context.Background(), s.client)
	if err != nil {
		return 0, err
	}
	for _, partition := range response.Topics[0].Partitions {
		total, err = total+partition.Offset, errors.Join(err, kerr.ErrorForCode(partition.ErrorCode))
	}
	return total, err
}

// prepare names a new consumer group, or for a destination a new topic.
func (s *kafkaSource) prepare(t *trial) error {
	s.trials++
	t.Remote, t.Place = s.Address, fmt.Sprint("trial-", s.trials)
	return nil
}

func (s *kafkaSource) fetch(*trial) error { return nil }

func (s *kafkaSource) stop() {
	s.client.Close()
	s.Stop()
}

type kafkaDestination struct{ *kafkaSource }

func serveToKafka(j *job) (server, error) {
	s, err := serveFromKafka(j)
	if err != nil {
		return nil, err
	}
	return kafkaDestination{s.(*kafkaSource)}, nil
}

func (s kafkaDestination) prepare(t *trial) error {
	return errors.Join(s.kafkaSource.prepare(t), s.create(t.Place))
}

func (s kafkaDestination) progress(t *trial) float64 {
	time.Sleep(4 * pollInterval) // Each question takes some of the broker's time.
	count, err := s.count(t.Place)
	if err != nil {
		return 0
	}
	return float64(count) / float64(t.lines)
}

func (s kafkaDestination) fetch(t *trial) error {
	file, err := os.Create(filepath.Join(t.Out, onlyPartition))
	if err != nil {
		return err
	}
	defer file.Close()
	return errors.Join(s.kcat(file, "-C", "-t", t.Place, "-e"), s.delete(t.Place))
}

// A kafkaChannel has a new topic and group for each trial. The agent writes the output itself.
type kafkaChannel struct{ *kafkaSource }

func serveKafkaChannel(j *job) (server, error) {
	s, err := serveFromKafka(j)
	if err != nil {
		return nil, err
	}
	return kafkaChannel{s.(*kafkaSource)}, nil
}

func (s kafkaChannel) prepare(t *trial) error { return kafkaDestination(s).prepare(t) }
func (s kafkaChannel) fetch(t *trial) error   { return s.delete(t.Place) }
