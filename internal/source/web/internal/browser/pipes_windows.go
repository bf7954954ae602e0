package browser

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// attach lets the browser inherit its pipes, and names their handles as ChromeDriver does.
func attach(cmd *exec.Cmd, in, out *os.File) (err error) {
	handles := []syscall.Handle{syscall.Handle(in.Fd()), syscall.Handle(out.Fd())}
	for _, handle := range handles {
		err = errors.Join(err, syscall.SetHandleInformation(handle, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT))
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: handles}
	cmd.Args = append(cmd.Args, fmt.Sprintf("--remote-debugging-io-pipes=%d,%d", handles[0], handles[1]))
	return err
}
