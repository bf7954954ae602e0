//go:build interop && unix

package hdfs

import (
	"syscall"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
)

func TestClusterHangsForLongerThanTheCallTimeout(t *testing.T) {
	agents := startTraffic(t, "hdfs.callTimeout = 2000")
	func() {
		jvm := agents.steady.HDFS.Process()
		harness.Must(t, jvm.Signal(syscall.SIGSTOP))
		defer func() { harness.Must(t, jvm.Signal(syscall.SIGCONT)) }()
		agents.steady.wantOutput("cannot deliver")
		agents.rolling.wantOutput("cannot deliver")
	}()
	agents.catchUp()
	agents.finish()
}
