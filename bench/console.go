//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// A console is no server, but the file that takes what an agent prints.
type console struct {
	file *os.File
	// The first scanned bytes of it have gone through lines, and told of so many events.
	scanned int64
	lines   lineWriter
	events  int
}

func serveConsole(*job) (server, error) { return new(console), nil }

func (c *console) prepare(t *trial) (err error) {
	c.stop()
	*c = console{}
	c.file, err = os.Create(filepath.Join(filepath.Dir(t.Out), "console"))
	return err
}

func (c *console) adapt(t *trial, cmd *exec.Cmd) {
	cmd.Stdout, cmd.Stderr = c.file, c.file
	if t.contender == flume {
		cmd.Args = append(cmd.Args, "-Dlog4j2.configurationFile="+filepath.Join(t.State, "log4j2.xml"))
	}
}

func (c *console) stop() { _ = c.file.Close() } // It is only read after this, if it is open at all.

func (c *console) text(from int64) *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(c.file, from, 1<<62), 64<<10)
}

// progress counts lines, since the peers are set to print nothing but events.
func (c *console) progress(t *trial) float64 {
	c.scan(func([]byte) { c.events++ })
	return float64(c.events) / float64(t.lines)
}

// scan passes on the lines that are new since the last call.
func (c *console) scan(each func(line []byte)) {
	c.lines.each = each
	n, _ := io.Copy(&c.lines, c.text(c.scanned)) // What is missed is read the next time.
	c.scanned += n
}

// loggedHexSize is the size of the 16 bytes in hex that Flume and Millrace print before a body.
const loggedHexSize = 16*3 + 1

// fetch picks the bodies out of what was printed.
func (c *console) fetch(t *trial) error {
	before, skip, after := []byte("Event: { headers:{} body:"), loggedHexSize, []byte(" }")
	if t.contender == fluentBit {
		before, skip, after = []byte(`{"log"=>"`), 0, []byte(`"}]`)
	}
	return writeOutput(t, func(out *bufio.Writer) error {
		_, err := io.Copy(&lineWriter{each: func(line []byte) {
			if _, body, found := bytes.Cut(line, before); found && len(body) >= skip {
				_, _ = out.Write(append(bytes.TrimRight(bytes.TrimSuffix(body[skip:], after), " "), '\n'))
			}
		}}, c.text(0))
		return err
	})
}

// asFlumeLogs is a short line as far as Flume's logger shows it.
func asFlumeLogs(dst []byte, r *record) ([]byte, string) {
	line := shortLine(dst, r)
	return line[:min(len(line), len(dst)+16)], onlyPartition
}

// A tally is the console of an agent that discards its events, and prints how many there were.
type tally struct{ console }

func serveTally(*job) (server, error) { return new(tally), nil }

// adapt has Fluent Bit print each count at once.
func (c *tally) adapt(t *trial, cmd *exec.Cmd) {
	if c.console.adapt(t, cmd); t.contender == fluentBit {
		unbuffered := exec.Command("stdbuf", append([]string{"-oL"}, cmd.Args...)...)
		cmd.Path, cmd.Args = unbuffered.Path, unbuffered.Args
	}
}

// Millrace and Flume print a total, and Fluent Bit what it has just taken.
var printedCount = regexp.MustCompile(`([\d,]+) delivered|processed (\d+) events|"log_records":(\d+)`)

func (c *tally) total() int {
	c.scan(func(line []byte) {
		match := printedCount.FindStringSubmatch(string(line))
		if match == nil {
			return
		}
		count, _ := strconv.Atoi(strings.ReplaceAll(strings.Join(match[1:], ""), ",", "")) // It is all digits.
		if match[3] == "" {
			c.events = 0
		}
		c.events += count
	})
	return c.events
}

func (c *tally) progress(t *trial) float64 { return float64(c.total()) / float64(t.lines) }
func (*tally) fetch(*trial) error          { return nil }

func (c *tally) check(t *trial, cutShort bool) error {
	if total := c.total(); total > t.lines || total < t.lines && !cutShort {
		return fmt.Errorf("wrong output: %d events of %d were counted", total, t.lines)
	}
	return nil
}

// Step is the largest number up to 10,000 that divides Lines, for an agent that makes or counts events in steps.
func (t *trial) Step() int {
	step := 10_000
	for t.lines%step != 0 {
		step--
	}
	return step
}

// Steps is how many such steps there are.
func (t *trial) Steps() int { return t.lines / t.Step() }
