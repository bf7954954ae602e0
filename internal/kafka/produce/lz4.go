package produce

import (
	"bytes"
	"errors"
	"sync"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

// lz4Compressor implements kgo.Compressor. The client's own has blocks of 4 MiB, and keeps
// two such buffers for each batch that it compresses at once.
type lz4Compressor struct{ writers sync.Pool }

func (c *lz4Compressor) Compress(dst *bytes.Buffer, src []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	w, ok := c.writers.Get().(*lz4.Writer)
	if !ok {
		w = lz4.NewWriter(nil)
	}
	defer c.writers.Put(w)
	w.Reset(dst)
	optionErr := w.Apply(lz4.BlockSizeOption(lz4.Block256Kb))
	if _, err := w.Write(src); errors.Join(optionErr, err, w.Close()) != nil {
		return nil, kgo.CodecError
	}
	return dst.Bytes(), kgo.CodecLz4
}
