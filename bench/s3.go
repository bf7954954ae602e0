//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/millrace-dev/millrace/test/interop/rig"
)

type s3Server struct {
	*rig.S3
	trials int
}

func serveS3(j *job) (server, error) {
	s, err := rig.StartS3()
	if err != nil {
		return nil, err
	}
	// The server's first large upload takes it many seconds, which whoever came first would pay.
	ctx := context.Background()
	_, err = s.Client.FPutObject(ctx, rig.S3Bucket, "warm", j.Input, minio.PutObjectOptions{DisableMultipart: true, DisableContentSha256: true})
	if err = errors.Join(err, s.Client.RemoveObject(ctx, rig.S3Bucket, "warm", minio.RemoveObjectOptions{})); err != nil {
		s.Stop()
		return nil, err
	}
	return &s3Server{S3: s}, nil
}

func (s *s3Server) prepare(t *trial) error {
	s.trials++
	t.Remote, t.Place = "http://"+s.Address, fmt.Sprint("trial-", s.trials)
	return nil
}

// adapt replaces the whole environment, so that no agent finds another login, proxy or endpoint, or looks for one.
func (s *s3Server) adapt(t *trial, cmd *exec.Cmd) {
	cmd.Env = []string{
		"AWS_ACCESS_KEY_ID=" + rig.S3AccessKey, "AWS_SECRET_ACCESS_KEY=" + rig.S3SecretKey,
		"AWS_ENDPOINT_URL=" + t.Remote, "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
		"HOME=" + t.State, "PATH=" + os.Getenv("PATH"),
	}
}

// Bucket is the bucket on the S3 server.
func (*trial) Bucket() string { return rig.S3Bucket }

func (s *s3Server) objects(t *trial) iter.Seq[minio.ObjectInfo] {
	return s.Client.ListObjectsIter(context.Background(), rig.S3Bucket, minio.ListObjectsOptions{Prefix: t.Place + "/", Recursive: true})
}

func (s *s3Server) progress(t *trial) float64 {
	time.Sleep(4 * pollInterval) // Each question takes some of the server's time.
	var size int64
	for object := range s.objects(t) {
		size += object.Size
	}
	return float64(size) / float64(t.wanted.bytes)
}

func (s *s3Server) fetch(t *trial) error {
	ctx := context.Background()
	for object := range s.objects(t) {
		if object.Err != nil {
			return object.Err
		}
		err := errors.Join(
			s.Client.FGetObject(ctx, rig.S3Bucket, object.Key, filepath.Join(t.Out, onlyPartition, object.Key), minio.GetObjectOptions{}),
			s.Client.RemoveObject(ctx, rig.S3Bucket, object.Key, minio.RemoveObjectOptions{}))
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *s3Server) stop() { s.Stop() }
