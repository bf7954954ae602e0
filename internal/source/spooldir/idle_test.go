package spooldir

import (
	"os"
	"testing"
	"time"
)

func TestIdleFolderIsListedOnlyWhenItChanges(t *testing.T) {
	r := newRig(t, "recursiveDirectorySearch=true")
	r.must(os.Mkdir(r.path("below"), 0o777))
	s := r.source().(*source)
	r.must(r.Open(s))
	defer s.Close()
	listsAgain := func() bool {
		s.listed, s.trustedUntil = time.Time{}, time.Now().Add(time.Hour)
		s.listIfChanged()
		return !s.listed.IsZero()
	}
	r.age(".")
	r.age("below")
	if !listsAgain() || listsAgain() {
		t.Fatal("want one listing after the folders' times changed, and then none")
	}
	r.drop("below/new", "line\n")
	if !listsAgain() || len(s.ready) != 1 || s.trustedUntil.After(s.listed) {
		t.Fatalf("%d files are ready, and the listing is trusted for %v", len(s.ready), s.trustedUntil.Sub(s.listed))
	}
}
