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
)

// A console is no server, but the file that takes what an agent prints.
type console struct {
	file *os.File
	// scanned is how many bytes of it progress has seen, and lines how many line ends were in them.
	scanned int64
	lines   int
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
	n, _ := io.Copy(&lineWriter{each: func([]byte) { c.lines++ }}, c.text(c.scanned)) // What is missed is read the next time.
	c.scanned += n
	return float64(c.lines) / float64(t.lines)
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

// adapt has Fluent Bit print each total at once.
func (c *tally) adapt(t *trial, cmd *exec.Cmd) {
	if c.console.adapt(t, cmd); t.contender == fluentBit {
		unbuffered := exec.Command("stdbuf", append([]string{"-oL"}, cmd.Args...)...)
		cmd.Path, cmd.Args = unbuffered.Path, unbuffered.Args
	}
}

// The totals as Millrace, Flume and Fluent Bit print them.
var printedTotal = regexp.MustCompile(`([\d,]+) delivered|processed (\d+) events|"total":(\d+)\}`)

func (c *tally) total() int {
	size, _ := c.file.Stat()
	ending, _ := io.ReadAll(c.text(max(size.Size()-1024, 0))) // What cannot be read counts as nothing.
	totals := printedTotal.FindAllSubmatch(ending, -1)
	if totals == nil {
		return 0
	}
	total, _ := strconv.Atoi(string(bytes.ReplaceAll(bytes.Join(totals[len(totals)-1][1:], nil), []byte{','}, nil)))
	return total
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
