package exec

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/charset"
	"github.com/millrace-dev/millrace/internal/lines"
	"github.com/millrace-dev/millrace/internal/procgroup"
)

const (
	// killAfter is how long a stopped command has to end by itself.
	killAfter = 2 * time.Second
	// abandonAfter is how long output is then awaited from a process that left the group.
	abandonAfter = time.Second
	// caughtUpAfter is the silence at which --once takes a tail to have printed all.
	caughtUpAfter = 2 * time.Second
	// At a stop, a tail goes on until it is silent for one catchUpPause, or for catchUpRounds of them.
	catchUpPause, catchUpRounds = 200 * time.Millisecond, 5
	// lateBytes is how much a stopped command may still print, since no channel slows it.
	lateBytes = 32 << 20

	stderrLines     = 3
	stderrLineBytes = 4 << 10
)

// failure is the end of a command that did run.
type failure struct {
	program string
	cause   error
	stderr  string
}

func (f *failure) Error() string {
	if f.stderr == "" {
		return fmt.Sprintf("%s: %v", f.program, f.cause)
	}
	return fmt.Sprintf("%s: %v; it printed %q", f.program, f.cause, f.stderr)
}

// runOnce runs the command and puts its lines, until it ends or has been stopped.
func (s *source) runOnce(ctx context.Context) error {
	arguments := s.line.arguments()
	cmd := exec.Command(arguments[0], arguments[1:]...)
	stdout, outErr := cmd.StdoutPipe()
	stderr, errErr := cmd.StderrPipe()
	var inErr error
	if !s.env.Once {
		_, inErr = cmd.StdinPipe() // left open as in Flume, since programs like nc end with their input
	}
	if err := cmp.Or(outErr, errErr, inErr); err != nil {
		return err
	}
	widen(stdout.(*os.File))
	keepQuoting(cmd, s.line)
	processes, err := procgroup.Start(cmd)
	if err != nil {
		return fmt.Errorf("cannot run the command: %w; check its path and permissions", err)
	}
	defer processes.Close()

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ended, supervised := make(chan struct{}), make(chan struct{})
	watched := &watchedReader{Reader: stdout}
	go func() {
		defer close(supervised)
		select {
		case <-ended:
			return
		case <-ctx.Done():
		}
		// A full channel may have held the tail back, and its next run would skip those lines.
		if s.line.followsFile() {
			watched.awaitPause(cmp.Or(s.pause, catchUpPause))
		}
		terminate(ended, processes, stdout, stderr)
	}()
	lastWords := make(chan string, 1)
	go func() { lastWords <- s.readStderr(stderr) }()

	var output io.Reader = watched
	catchingUp := s.env.Once && s.line.followsFile()
	if catchingUp {
		output = impatientReader{watched, stop}
	}
	unended, interrupted := s.putLines(ctx, output, processes)
	if !interrupted {
		s.put(unended)
	}
	printed := <-lastWords
	err = cmd.Wait()
	close(ended)
	<-supervised
	switch {
	case interrupted && err == nil:
		s.put(unended)
	case interrupted && unended != nil:
		s.env.Counters.Dropped.Add(int64(unended.Len()))
		s.env.Log.Warn("the command was stopped in the middle of a line, which is left out; what it had yet to print is lost", "program", s.line.program())
	}
	if err != nil && ctx.Err() == nil {
		return &failure{s.line.program(), err, printed}
	}
	if catchingUp && printed != "" && !s.logStderr {
		// tail -F waits for a file that it cannot open, so it never fails.
		s.env.Log.Warn("the command printed an error", "program", s.line.program(), "printed", printed)
	}
	return nil
}

// terminate ends the processes, by ever harder means.
func terminate(ended <-chan struct{}, processes *procgroup.Group, outputs ...io.Closer) {
	outlasts := func(limit time.Duration) bool {
		select {
		case <-ended:
			return false
		case <-time.After(limit):
			return true
		}
	}
	if processes.Terminate(); !outlasts(killAfter) {
		return
	}
	if processes.Kill(); !outlasts(abandonAfter) {
		return
	}
	for _, output := range outputs {
		output.Close()
	}
}

// putLines puts the whole lines of the output. It returns the text after the last of them,
// and whether the command was still printing when it was stopped.
func (s *source) putLines(ctx context.Context, output io.Reader, processes *procgroup.Group) (unended *event.Batch, interrupted bool) {
	reader := lines.NewReader(lines.Options{Charset: s.charset})
	var beforeStop int64
	for {
		// With no policy for bad bytes, the only error is the end of the pipe.
		b, err := reader.Read(output)
		if s.put(b); ctx.Err() == nil {
			beforeStop = reader.Offset()
		} else if reader.Offset()-beforeStop > lateBytes {
			processes.Kill()
		}
		if err != nil {
			interrupted = reader.Offset() > beforeStop
			unended, _ = reader.Flush()
			return unended, interrupted
		}
	}
}

func (s *source) put(b *event.Batch) {
	if b != nil {
		b.Range = event.Range{}
		s.env.Out.Put(b)
	}
}

// readStderr drains the error output, and returns its last lines.
func (s *source) readStderr(stderr io.Reader) string {
	reader, decoder := bufio.NewReaderSize(stderr, stderrLineBytes), s.charset.NewDecoder(charset.Replace)
	var last []string
	for {
		raw, err := reader.ReadSlice('\n')
		decoded, _ := decoder.Append(nil, raw)
		if line := strings.TrimSpace(string(decoded)); line != "" {
			last = append(last[max(0, len(last)-stderrLines+1):], line)
			if s.logStderr {
				s.env.Log.Info("the command's error output", "line", line)
			}
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return strings.Join(last, "\n")
		}
	}
}

// watchedReader tells when the output has run dry.
type watchedReader struct {
	io.Reader
	reads atomic.Int64
}

func (r *watchedReader) Read(p []byte) (int, error) {
	defer r.reads.Add(1)
	return r.Reader.Read(p)
}

func (r *watchedReader) awaitPause(pause time.Duration) {
	for range catchUpRounds {
		before := r.reads.Load()
		if time.Sleep(pause); r.reads.Load() == before {
			return
		}
	}
}

// impatientReader calls giveUp when a read has waited for caughtUpAfter.
type impatientReader struct {
	io.Reader
	giveUp func()
}

func (r impatientReader) Read(p []byte) (int, error) {
	defer time.AfterFunc(caughtUpAfter, r.giveUp).Stop()
	return r.Reader.Read(p)
}
