//go:build unix

package browser

import (
	"os"
	"os/exec"
)

// attach gives the browser its pipes as descriptors 3 and 4.
func attach(cmd *exec.Cmd, in, out *os.File) error {
	cmd.ExtraFiles = []*os.File{in, out}
	return nil
}
