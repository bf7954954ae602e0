package deadletter

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"
	"unicode/utf8"
)

// A file is JSON lines, so that grep and jq can read it: this one, then a Letter on each.
const (
	fileHeader = `{"format":"millrace-dead-letters","version":1}` + "\n"
	// Suffix ends the name of each file.
	Suffix = ".jsonl"
)

// Origin is the component that gave an event up.
type Origin struct {
	// Kind is "source", "sink", or "channel" for one that is kept in Kafka.
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Letter is an event that could not be handled.
type Letter struct {
	Time time.Time `json:"time"`
	Origin
	Reason string `json:"reason"`
	// Arrival is when the event entered the agent, in milliseconds since 1970.
	Arrival int64 `json:"arrival"`
	// Headers are pairs of a name and a value.
	Headers [][2]Text `json:"headers,omitempty"`
	Body    Text      `json:"body"`
}

// Text is stored as a JSON string if it is UTF-8, and otherwise as {"base64": "..."}.
type Text string

type binaryText struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(t)) {
		return json.Marshal(string(t))
	}
	return json.Marshal(binaryText{[]byte(t)})
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(stored []byte) error {
	if stored[0] == '"' {
		return json.Unmarshal(stored, (*string)(t))
	}
	var binary binaryText
	err := json.Unmarshal(stored, &binary)
	*t = Text(binary.Base64)
	return err
}

// Read yields the letters of one file, and an error for each line that is not one. It
// passes over an unfinished last line: that letter's event was never counted as done.
func Read(file io.Reader) iter.Seq2[Letter, error] {
	return func(yield func(Letter, error) bool) {
		lines := bufio.NewReader(file)
		for number := 1; ; number++ {
			line, err := lines.ReadBytes('\n')
			var letter Letter
			switch {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				yield(letter, err)
				return
			case number == 1 && !isFileHeader(line):
				yield(letter, errors.New("it is not a file of dead letters, or needs a newer Millrace"))
				return
			case number == 1:
				continue
			}
			if err = json.Unmarshal(line, &letter); err != nil {
				err = fmt.Errorf("line %d is damaged: %w", number, err)
			}
			if !yield(letter, err) {
				return
			}
		}
	}
}

// isFileHeader allows for what a Windows editor adds.
func isFileHeader(line []byte) bool {
	return strings.TrimSpace(strings.TrimPrefix(string(line), "\ufeff")) == strings.TrimSpace(fileHeader)
}
