//go:build interop

package s3

import (
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/interop/rig"
)

func TestConnectLeavesNothingBehind(t *testing.T) {
	s := startServer(t)
	f := s.newFlow(t, "hdfs.path = s3a://"+rig.S3Bucket+"/probed")
	connect := func() (string, int) { return f.Run("check", "--connect", "--conf", "conf", "-f", "agent.conf") }
	if output, status := connect(); status != 0 || !strings.Contains(output, "ok: sink k1 can write in s3a://") {
		t.Errorf("check exits with %d:\n%s", status, output)
	}
	if objects := s.objects(t, "probed"); len(objects) > 0 {
		t.Errorf("the probe left %v", objects)
	}
	for upload := range s.Client.ListIncompleteUploads(t.Context(), rig.S3Bucket, "", true) {
		t.Errorf("the probe left the upload %+v", upload)
	}
	f.Env = append(f.Env, "AWS_SECRET_ACCESS_KEY=wrong")
	if output, status := connect(); status != 1 || !strings.Contains(output, "SignatureDoesNotMatch") {
		t.Errorf("check exits with %d:\n%s", status, output)
	}
}
