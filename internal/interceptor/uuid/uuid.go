// Package uuid is the interceptor that gives each event a random id.
package uuid

import (
	"context"
	"crypto/rand"
	"encoding/hex"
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
	var bits [16]byte
	_, _ = random.Read(bits[:])
	bits[6], bits[8] = bits[6]&0x0F|0x40, bits[8]&0x3F|0x80 // version 4, variant 1
	dst = hex.AppendEncode(dst, bits[:4])
	for _, part := range [...][]byte{bits[4:6], bits[6:8], bits[8:10], bits[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), part)
	}
	return dst
}
