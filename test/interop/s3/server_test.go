//go:build interop

// Package s3 tests the S3 store and the hdfs sink against SeaweedFS.
package s3

import (
	"io"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/millrace-dev/millrace/test/interop/rig"
)

type server struct{ *rig.S3 }

func startServer(t *testing.T) *server {
	s := rig.Must(rig.StartS3())(t)
	t.Cleanup(s.Stop)
	s.ShowLogOnFailure(t)
	return &server{s}
}

// objects returns the content of each object whose name starts with prefix.
func (s *server) objects(t *testing.T, prefix string) map[string]string {
	t.Helper()
	objects := map[string]string{}
	for info := range s.Client.ListObjects(t.Context(), rig.S3Bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		check(t, info.Err)
		object := rig.Must(s.Client.GetObject(t.Context(), rig.S3Bucket, info.Key, minio.GetObjectOptions{}))(t)
		objects[info.Key] = string(rig.Must(io.ReadAll(object))(t))
		object.Close()
	}
	return objects
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestS3(t *testing.T) {
	s := startServer(t)
	t.Run("uploads are idempotent", s.testIdempotentUploads)
	t.Run("one of two racing writers wins", s.testRacingWriters)
	t.Run("errors name the object and the key", s.testErrors)
	t.Run("a killed agent writes each line once", s.testKilledWithText)
	t.Run("a killed agent writes each Parquet row once", s.testKilledWithParquet)
}
