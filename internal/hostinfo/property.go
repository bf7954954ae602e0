package hostinfo

import (
	"os"
	"os/user"
	"strings"

	"github.com/millrace-dev/millrace/component"
)

// Property returns a Java system property: what -D gave, or what a JVM would know by itself.
func Property(process component.Process, name string) (value string, known bool) {
	if value, given := process.Properties[name]; given {
		return value, true
	}
	switch name {
	case "user.home":
		return process.Home()
	case "user.dir":
		value, _ = os.Getwd()
	case "user.name":
		value = LoginName()
	case "java.io.tmpdir":
		value = os.TempDir()
	case "file.separator":
		value = string(os.PathSeparator)
	case "path.separator":
		value = string(os.PathListSeparator)
	}
	return value, value != ""
}

// LoginName returns the account that runs this process, without a Windows domain, or ""
// if it has no name.
func LoginName() string {
	account, err := user.Current()
	if err != nil {
		return ""
	}
	return account.Username[strings.LastIndexByte(account.Username, '\\')+1:]
}
