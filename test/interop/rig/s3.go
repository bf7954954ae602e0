package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// The bucket of an S3 server, and the key that may use it.
const (
	S3Bucket    = "logs"
	S3AccessKey = "test-access-key"
	S3SecretKey = "test/secret+key"
)

// S3 is SeaweedFS on loopback, without TLS.
type S3 struct {
	*Server
	Address string
	Client  *minio.Client

	dir string
}

// StartS3 installs and starts the server, and waits until its bucket takes objects.
func StartS3() (*S3, error) {
	weed, err := Conda("weed", "seaweedfs=4.18")
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(8)
	if err != nil {
		return nil, err
	}
	s := &S3{Address: fmt.Sprint("127.0.0.1:", ports[0])}
	if s.Client, err = minio.New(s.Address, &minio.Options{Creds: credentials.NewStaticV4(S3AccessKey, S3SecretKey, ""), MaxRetries: 1}); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "rig-s3-"); err != nil {
		return nil, err
	}
	identities := filepath.Join(s.dir, "identities.json")
	cmd := exec.Command(weed,
		"server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir="+s.dir, "-s3.config="+identities, "-s3.port.iceberg=0",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=32", "-volume.minFreeSpace=0",
		"-filer.localSocket="+filepath.Join(s.dir, "filer"), "-s3.localSocket="+filepath.Join(s.dir, "s3"))
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		cmd.Args = append(cmd.Args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
	}
	cmd.Dir = s.dir
	err = os.WriteFile(identities, fmt.Appendf(nil,
		`{"identities": [{"name": "agent", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "List", "Write"]}]}`,
		S3AccessKey, S3SecretKey), 0o600)
	if err == nil {
		s.Server, err = Start(Program{Name: "seaweedfs", Cmd: cmd, Ready: s.takesObjects})
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	return s, nil
}

func (s *S3) takesObjects(*Server) error {
	// The bucket may stem from an earlier try; the upload is what tells.
	_ = s.Client.MakeBucket(context.Background(), S3Bucket, minio.MakeBucketOptions{})
	_, err := s.Client.PutObject(context.Background(), S3Bucket, "ready", strings.NewReader("x"), 1, minio.PutObjectOptions{})
	return err
}

// Stop ends the server and removes its data.
func (s *S3) Stop() {
	s.Server.Stop()
	_ = os.RemoveAll(s.dir)
}
