// Package uuid is the interceptor that gives each event a random id.
package uuid

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	mathrand "math/rand/v2"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
)

// Spec describes the interceptor.
func Spec() component.Spec[component.Interceptor] {
	return component.Spec[component.Interceptor]{
		Type:    "uuid",
		Aliases: []string{"org.apache.flume.sink.solr.morphline.UUIDInterceptor$Builder"},
		Doc:     "Sets a header to a random UUID. A line that is read again after a crash gets another one.",
		New: func(s *component.Settings) component.Interceptor {
			return &namer{
				header:   s.Key("headerName", "The header to set.").Default("id").Word(),
				preserve: s.Key("preserveExisting", "Keep the header if the event already has it.").Default("true").Bool(),
				prefix:   s.Key("prefix", "Text to put before the UUID.").Text(),
			}
		},
	}
}

type namer struct {
	header, prefix string
	preserve       bool
}

func (n *namer) Intercept(_ context.Context, _ *component.Env, b *event.Batch) {
	var seed [32]byte
	_, _ = rand.Read(seed[:]) // It never fails.
	random := mathrand.NewChaCha8(seed)
	id := []byte(n.prefix)
	for i := range b.Len() {
		if _, has := b.Header(i, n.header); !has || !n.preserve {
			id = appendUUID(id[:len(n.prefix)], random)
			b.SetHeader(i, n.header, id)
		}
	}
}

func (n *namer) Varies(header string) bool { return header == n.header }

func appendUUID(dst []byte, random *mathrand.ChaCha8) []byte {
	high := random.Uint64()&^0xF000 | 0x4000 // version 4
	low := random.Uint64()>>2 | 1<<63        // variant 1
	second, third := hexOf(uint32(high)), hexOf(uint32(low>>32))
	order := binary.BigEndian
	dst = append(order.AppendUint64(dst, hexOf(uint32(high>>32))), '-')
	for _, part := range [...]uint64{second >> 32, second, third >> 32} {
		dst = append(order.AppendUint32(dst, uint32(part)), '-')
	}
	return order.AppendUint64(order.AppendUint32(dst, uint32(third)), hexOf(uint32(low)))
}

// hexOf returns the eight digits of n, one in each byte. It is several times as fast as encoding/hex.
func hexOf(n uint32) uint64 {
	const each = 0x0101010101010101
	x := uint64(n)
	x = (x | x<<16) & 0x0000FFFF0000FFFF
	x = (x | x<<8) & 0x00FF00FF00FF00FF
	x = (x | x<<4) & (0x0F * each)
	letters := (x + 6*each) >> 4 & each
	return x + '0'*each + letters*('a'-'0'-10)
}
