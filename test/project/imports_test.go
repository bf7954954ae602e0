// Package project checks the repository itself.
package project

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
)

const module = "github.com/millrace-dev/millrace/"

// layer is the packages that match a pattern, each with those below it.
type layer struct {
	pattern string
	// mutual lets its members import each other.
	mutual bool
}

// helpers is the pattern of every package under internal that no other names.
const helpers = `internal/\w+`

// layers are listed from the lowest up. A package may import those of lower layers.
var layers = []layer{
	{pattern: `event`},
	{pattern: `component`},
	{pattern: helpers, mutual: true},
	{pattern: `internal/(?:source|interceptor|sink)/\w+|internal/channelspec|client`},
	{pattern: `internal/(?:channel|eventlog|flumechannel|ledger|streams|route|deadletter)`, mutual: true},
	{pattern: `internal/(?:builtin|engine|config)`},
	{pattern: `internal/(?:monitor|trial|replay|reference)`},
	{pattern: `agent`},
	{pattern: `internal/cli`},
}

// place returns the rank of a package's layer, or -1, and the member that it belongs to.
func place(name string) (rank int, member string) {
	rank = -1
	// What only the interceptors share is a helper too.
	name = strings.Replace(name, "internal/interceptor/internal/", "internal/", 1)
	for i, l := range layers {
		if match := regexp.MustCompile(`^(` + l.pattern + `)(/|$)`).FindStringSubmatch(name); match != nil {
			rank, member = i, match[1]
		}
	}
	return rank, member
}

func mayImport(name, imported string) bool {
	from, own := place(name)
	to, other := place(imported)
	return to >= 0 && (to < from || to == from && (own == other || layers[from].mutual))
}

func TestWrongImportsAreRefused(t *testing.T) {
	for _, pair := range []string{
		"event component", "component internal/backoff", "internal/listen internal/source/http",
		"internal/sink/http internal/sink/hdfs", "internal/sink/http internal/source/http", "internal/sink/http internal/engine",
		"internal/source/taildir internal/ledger", "internal/interceptor/internal/failure internal/interceptor/host",
		"internal/engine internal/config", "internal/engine agent", "agent internal/cli/launch", "agent test/harness",
	} {
		if name, imported, _ := strings.Cut(pair, " "); mayImport(name, imported) {
			t.Errorf("%s may import %s", name, imported)
		}
	}
}

// It reads the files itself, so it sees those of every system, and go test notices a change.
func TestImportsPointOneWay(t *testing.T) {
	seen := map[[2]string]bool{}
	visit := func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(harness.Root(), name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			if pair := [2]string{path.Dir(name), imported}; ours && !seen[pair] {
				if seen[pair] = true; !mayImport(pair[0], imported) {
					t.Errorf("%s imports %s", name, imported)
				}
			}
		}
		return nil
	}
	for _, top := range []string{"event", "component", "internal", "client", "agent"} {
		harness.Must(t, fs.WalkDir(os.DirFS(harness.Root()), top, visit))
	}
	if !seen[[2]string{"agent", "internal/engine"}] {
		t.Error("the imports were not found")
	}
}
