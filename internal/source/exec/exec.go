// Package exec is the source that reads the output of a command.
package exec

import (
	"context"
	"errors"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/charset"
	"github.com/millrace-dev/millrace/internal/listen"
	"github.com/millrace-dev/millrace/internal/wake"
)

// Spec describes the exec source.
func Spec() component.Spec[component.Source] {
	return component.Spec[component.Source]{
		Type:    "exec",
		Aliases: []string{"org.apache.flume.source.ExecSource"},
		Doc: "Runs a command and makes an event of each line that it prints. A full channel pauses the command. " +
			"A stop sends it and all that it started SIGTERM, reads what they still print, and after two seconds SIGKILL; " +
			"they also end when the agent is killed. A `tail -F` that is behind first gets a second to print up to 32 MiB more. " +
			"A line that a stop cuts in half is left out, with a warning. With `--once` the command runs once, its failure is the agent's, " +
			"and `tail -F` is stopped when it has printed nothing for two seconds.\n\n" +
			"A command's output cannot be read again. To follow a file without gaps, use the TAILDIR source.",
		New: configure,
	}
}

type source struct {
	line      commandLine
	charset   charset.Charset
	restart   bool
	pause     time.Duration // replaces catchUpPause in tests
	throttle  time.Duration
	logStderr bool

	env   component.SourceEnv
	exits listen.Complaints
}

func configure(s *component.Settings) component.Source {
	s.NoEffect("Lines leave as soon as they are read, in batches that size themselves.", "batchSize", "batchTimeout")
	return &source{
		line:      readCommandLine(s),
		charset:   charset.Read(s.Key("charset", "The charset of the output; events are UTF-8.").Default("UTF-8")),
		restart:   s.Key("restart", "Run the command again whenever it ends.").Default("false").Bool(),
		throttle:  s.Key("restartThrottle", "How long to wait before running it again.").Default("10000").Millis(),
		logStderr: s.Key("logStdErr", "Log each line of the command's error output; otherwise only its end is shown, after a failure.").Default("false").Bool(),
	}
}

func (s *source) Open(env component.SourceEnv) error {
	s.env = env
	return nil
}

func (s *source) Run(ctx context.Context) error {
	for {
		err := s.runOnce(ctx)
		_, ran := errors.AsType[*failure](err)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // the stop is what ended the command
		case s.env.Once, err != nil && !ran:
			return err
		case !s.restart && err != nil:
			s.env.Log.Error("the command failed, and stays ended; set restart = true to run it again", "error", err)
			return nil
		case !s.restart:
			s.env.Log.Info("the command has ended", "program", s.line.program())
			return nil
		case err != nil:
			s.exits.Warn(s.env.Log, "the command failed, and will run again", "error", err, "after", s.throttle)
		}
		if !wake.Sleep(ctx, s.throttle) {
			return nil
		}
	}
}

func (*source) Close() error { return nil }
