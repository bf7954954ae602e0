//go:build interop

package s3

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-dev/millrace/internal/store"
	"github.com/millrace-dev/millrace/internal/store/s3"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

// smallestPart is the least that S3 takes as a part.
const smallestPart = 5 << 20

func (s *server) connect(t *testing.T, secret string) store.Bucket {
	properties := map[string]string{"fs.s3a.endpoint": "http://" + s.Address}
	settings := rig.Must(s3.Configure(rig.S3Bucket, s3.Login{ID: rig.S3AccessKey, Secret: secret}, func(key string) string { return properties[key] }))(t)
	settings.PartSize = smallestPart
	bucket := rig.Must(settings.Connect())(t)
	t.Cleanup(func() { bucket.Close() })
	return bucket
}

func whole(content string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))
}

func (s *server) testIdempotentUploads(t *testing.T) {
	bucket := s.connect(t, rig.S3SecretKey)
	for name, content := range map[string]string{"again/日志 %2E+a=b": "one\n", "again/parts": strings.Repeat("0123456\n", smallestPart/7)} {
		check(t, bucket.Upload(t.Context(), "/"+name, whole(content), "OURS"))
		check(t, bucket.Upload(t.Context(), "/"+name, whole("not sent"), "OURS"))
		if err := bucket.Upload(t.Context(), "/"+name, whole("not sent"), "THEIRS"); !errors.Is(err, fs.ErrExist) {
			t.Errorf("%s under another token: %v", name, err)
		}
		if got := s.objects(t, "again/")[name]; got != content {
			t.Errorf("%s has %d bytes, want %d", name, len(got), len(content))
		}
	}
}

// beforeRead runs a function once an upload has found its name free.
type beforeRead struct {
	io.ReaderAt
	run func()
}

func (r beforeRead) ReadAt(p []byte, offset int64) (int, error) {
	r.run()
	return r.ReaderAt.ReadAt(p, offset)
}

func (s *server) testRacingWriters(t *testing.T) {
	bucket := s.connect(t, rig.S3SecretKey)
	for _, size := range []int{10, smallestPart + 10} {
		name := fmt.Sprint("race/", size)
		overtake := sync.OnceFunc(func() { check(t, bucket.Upload(t.Context(), "/"+name, whole("first"), "FIRST")) })
		slow := io.NewSectionReader(beforeRead{whole(strings.Repeat("x", size)), overtake}, 0, int64(size))
		if err := bucket.Upload(t.Context(), "/"+name, slow, "SECOND"); !errors.Is(err, fs.ErrExist) {
			t.Errorf("%s: got %v", name, err)
		}
		if got := s.objects(t, "race/")[name]; got != "first" {
			t.Errorf("%s was overwritten", name)
		}
	}
}

func (s *server) testErrors(t *testing.T) {
	message := fmt.Sprint(s.connect(t, "wrong-secret").Upload(t.Context(), "/refused", whole("x"), "OURS"))
	for _, want := range []string{"logs/refused", s.Address, "access key ending in -key", "SignatureDoesNotMatch"} {
		if !strings.Contains(message, want) || strings.Contains(message, "wrong-secret") {
			t.Errorf("%s: want %s, and no secret", message, want)
		}
	}
}
