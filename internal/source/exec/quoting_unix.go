//go:build unix

package exec

import "os/exec"

func keepQuoting(*exec.Cmd, commandLine) {}
