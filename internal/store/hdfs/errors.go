package hdfs

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/store"
)

// exception is a namenode's refusal.
type exception struct {
	// class is the Java class, without its package.
	class string
	text  string
}

// exceptionIn returns the refusal that a reply's header holds, if any.
func exceptionIn(header message) error {
	if header.Number(2) == 0 {
		return nil
	}
	class := header.Text(4)
	text, _, _ := strings.Cut(header.Text(5), "\n\tat ") // Leave out the stack.
	return &exception{class: class[strings.LastIndexAny(class, ".$")+1:], text: strings.Join(strings.Fields(text), " ")}
}

func (e *exception) Error() string {
	text := e.text + " (" + e.class + ")"
	switch {
	case strings.HasPrefix(e.text, "SIMPLE authentication is not enabled"):
		return text + "; set hdfs.kerberosPrincipal and hdfs.kerberosKeytab"
	case strings.Contains(e.text, "minReplication"):
		return text + "; check that datanodes are up and have room, since each open file reserves dfs.blocksize"
	case e.class == "UnknownCryptoProtocolVersionException":
		return "the folder is in an encryption zone, which Millrace cannot write to; choose a folder outside it"
	}
	return text
}

func (e *exception) Is(target error) bool {
	switch e.class {
	case "FileNotFoundException":
		return target == fs.ErrNotExist
	case "FileAlreadyExistsException":
		return target == fs.ErrExist
	case "AccessControlException":
		return target == fs.ErrPermission
	case "InvalidPathException", "PathComponentTooLongException":
		return target == store.ErrBadName
	}
	return target == store.ErrBadName && (strings.Contains(e.text, "Pathname too long") ||
		e.class == "HadoopIllegalArgumentException" && strings.Contains(e.text, "reserved name"))
}

// thrown reports whether err is an exception of one of these classes.
func thrown(err error, classes ...string) bool {
	refusal, ok := errors.AsType[*exception](err)
	return ok && slices.Contains(classes, refusal.class)
}

// leased reports whether err says that a file is still open.
func leased(err error) bool {
	return thrown(err, "AlreadyBeingCreatedException", "RecoveryInProgressException")
}
