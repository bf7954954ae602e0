// Package filesinktest helps to test the sinks that write files.
package filesinktest

import (
	"compress/gzip"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
)

// Running is an open sink, driven as the agent would.
type Running struct {
	component.Sink
	Notebook *componenttest.Notebook
	Dead     *componenttest.DeadLetters
	t        testing.TB
}

// Open opens a sink until the test ends.
func Open(t testing.TB, sink component.Sink) *Running {
	t.Helper()
	env, dead := componenttest.Env(t)
	r := &Running{Sink: sink, Notebook: new(componenttest.Notebook), Dead: dead, t: t}
	check(t, sink.Open(component.SinkEnv{Env: env, Notebook: r.Notebook, StateDir: t.TempDir()}))
	t.Cleanup(func() { sink.Close() })
	return r
}

// Send writes the events as one batch, and commits them.
func (r *Running) Send(events ...componenttest.Event) {
	r.t.Helper()
	check(r.t, r.Write(r.t.Context(), componenttest.Batch(events...)))
	check(r.t, r.Notebook.Commit(r.t.Context(), r.Sink, component.Cut{}))
}

// Finish makes the final commit, after which no note may be left.
func (r *Running) Finish() {
	r.t.Helper()
	check(r.t, r.Notebook.Commit(r.t.Context(), r.Sink, component.Cut{Final: true}))
	if notes := r.Notebook.Notes(); len(notes) > 0 {
		r.t.Errorf("notes are left: %s", notes)
	}
}

// Tree returns the content of each file below dir, by its path with forward slashes.
func Tree(t testing.TB, dir string) map[string]string {
	t.Helper()
	tree, files := map[string]string{}, os.DirFS(dir)
	check(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		tree[path] = string(content)
		return err
	}))
	return tree
}

// CompareRecordings runs each case of testdata/cases.jsonl, which Flume wrote the folders
// beside it for, on the sink that newSink sets up to write to dir.
func CompareRecordings(t *testing.T, newSink func(t *testing.T, dir string, config map[string]string) component.Sink) {
	type recording struct {
		Case, Input string
		Config      map[string]string
		Running     []string `json:"names_while_running"`
	}
	for _, recorded := range componenttest.Rows[recording](t, "testdata/cases.jsonl") {
		t.Run(recorded.Case, func(t *testing.T) {
			var events []componenttest.Event
			for _, e := range componenttest.Rows[struct {
				componenttest.Event
				Bytes []byte `json:"body_b64"`
			}](t, filepath.Join("testdata", recorded.Input)) {
				e.Body += string(e.Bytes)
				events = append(events, e.Event)
			}
			dir := t.TempDir()
			sink := Open(t, newSink(t, dir, recorded.Config))
			sink.Send(events...)
			if got, want := undated(names(Tree(t, dir))), undated(recorded.Running); !slices.Equal(got, want) {
				t.Errorf("while running: got %q, want %q", got, want)
			}
			sink.Finish()
			got, want := Tree(t, dir), Tree(t, filepath.Join("testdata", recorded.Case))
			gotNames, wantNames := names(got), names(want)
			if !slices.Equal(undated(gotNames), undated(wantNames)) {
				t.Fatalf("got %q, want %q", gotNames, wantNames)
			}
			for i, name := range gotNames {
				if got, want := essence(t, got[name]), essence(t, want[wantNames[i]]); got != want {
					t.Errorf("%s: got %q, want %q", name, got, want)
				}
			}
		})
	}
}

func names(tree map[string]string) []string { return slices.Sorted(maps.Keys(tree)) }

func undated(names []string) []string {
	return strings.Split(regexp.MustCompile(`\d{13,14}`).ReplaceAllString(strings.Join(names, "\n"), "<time>"), "\n")
}

// essence leaves out what a writer may choose: how it compresses, and a SequenceFile's
// random marker and where it repeats it.
func essence(t *testing.T, content string) string {
	const markerAt, markerSize = 79, 16 // with Flume's default key and value classes
	if strings.HasPrefix(content, "SEQ") {
		marker := content[markerAt : markerAt+markerSize]
		return strings.NewReplacer("\xff\xff\xff\xff"+marker, "", marker, "").Replace(content)
	}
	unpacker, err := gzip.NewReader(strings.NewReader(content))
	if err != nil {
		return content
	}
	unpacked, err := io.ReadAll(unpacker)
	check(t, err)
	return "gzip of " + string(unpacked)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
