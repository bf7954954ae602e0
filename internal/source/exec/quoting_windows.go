package exec

import (
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

func keepQuoting(cmd *exec.Cmd, line commandLine) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: verbatim(line)}
}

// verbatim returns the command line where Go's quoting would change what Flume passed.
func verbatim(line commandLine) string {
	if len(line.shell) == 0 {
		return line.command
	}
	if name := strings.ToLower(filepath.Base(line.shell[0])); name == "cmd" || name == "cmd.exe" {
		return strings.Join(line.shell, " ") + ` "` + line.command + `"`
	}
	return ""
}
