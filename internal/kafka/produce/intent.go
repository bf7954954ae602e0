package produce

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/avrobin"
	"github.com/millrace-dev/millrace/internal/wake"
)

const (
	idNote      = "transactional id"
	intentNote  = "transaction"
	intentMagic = "MRKTX\x01"
)

// intent describes a transaction that is about to be committed.
type intent struct {
	id, token string
	// The token goes with the offset of this topic's first partition.
	topic  string
	ranges []event.Range
}

func (in *intent) encode() []byte {
	data := []byte(intentMagic)
	for _, text := range []string{in.id, in.token, in.topic} {
		data = avrobin.AppendBytes(data, text)
	}
	for _, r := range in.ranges {
		data = avrobin.AppendLongs(data, int64(r.Stream.Issuer), int64(r.Stream.Serial), r.From, r.To)
	}
	return data
}

func decodeIntent(data []byte) (*intent, error) {
	r := avrobin.Reader{Rest: data}
	known := string(r.Fixed(int64(len(intentMagic)))) == intentMagic
	in := &intent{id: string(r.Bytes()), token: string(r.Bytes()), topic: string(r.Bytes())}
	for len(r.Rest) > 0 {
		in.ranges = append(in.ranges, event.Range{
			Stream: event.StreamID{Issuer: uint64(r.Long()), Serial: uint64(r.Long())}, From: r.Long(), To: r.Long(),
		})
	}
	if !known || r.Err != nil {
		return nil, errors.New("the ledger's note of the last transaction needs a newer Millrace")
	}
	return in, nil
}

// storeToken adds the intent's token to the open transaction.
func storeToken(ctx context.Context, client *kgo.Client, in *intent) error {
	producer, epoch, err := client.ProducerID(ctx)
	if err != nil {
		return err
	}
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.Group, add.ProducerID, add.ProducerEpoch = in.id, in.id, producer, epoch
	err = persist(ctx, func() error {
		response, err := add.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	if err != nil {
		return err
	}
	offset := kmsg.NewTxnOffsetCommitRequestTopicPartition()
	offset.Metadata = &in.token
	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.Group, commit.ProducerID, commit.ProducerEpoch = in.id, in.id, producer, epoch
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: in.topic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{offset}}}
	return persist(ctx, func() error {
		response, err := commit.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return errors.New("the broker's answer leaves out the partition")
		}
		return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
	})
}

// storedToken returns the token of the last transaction that was committed, if any.
func (t *transactional) storedToken(ctx context.Context, in *intent) (token string, err error) {
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group, request.RequireStable = in.id, true
	request.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: in.topic, Partitions: []int32{0}}}
	err = persist(ctx, func() error {
		response, err := request.RequestWith(ctx, t.line.client)
		if err != nil {
			return err
		}
		err = kerr.ErrorForCode(response.ErrorCode)
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				if err = errors.Join(err, kerr.ErrorForCode(partition.ErrorCode)); partition.Metadata != nil {
					token = *partition.Metadata
				}
			}
		}
		if errors.Is(err, kerr.GroupIDNotFound) || errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID) {
			return nil
		}
		return err
	})
	return token, err
}

// persist repeats a request for as long as the coordinator asks for that.
func persist(ctx context.Context, request func() error) error {
	for {
		err := request()
		if !kerr.IsRetriable(err) && !errors.Is(err, kerr.ConcurrentTransactions) {
			return err
		}
		if !wake.Sleep(ctx, 20*time.Millisecond) {
			return err
		}
	}
}
