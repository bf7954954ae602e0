package javatime

import (
	"testing"
	"time"
)

func TestAppendDate(t *testing.T) {
	now := time.Date(2024, 2, 9, 7, 5, 3, 4e6, time.UTC)
	if got, err := AppendDate(nil, now, "yyyy年MM-d'T'HH:mm:ss.SSS yy''D"); string(got) != "2024年02-9T07:05:03.004 24'40" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := AppendDate(nil, now, "MMM"); err == nil {
		t.Error("a month's name was accepted")
	}
}
