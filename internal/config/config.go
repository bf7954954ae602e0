// Package config turns Flume's configuration files into a checked plan.Flow.
//
// Reading never stops at the first problem, so that an operator can cure all at once.
package config

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/plan"
)

// File is the content of one configuration file. Keys of later files win.
type File struct {
	// Name stands in messages.
	Name string
	Data []byte
	// Verbatim turns substitution off, as Flume does for what it reads from ZooKeeper.
	Verbatim bool
}

// Options say how to read a configuration.
type Options struct {
	// Agent may be empty if the files define only one.
	Agent    string
	Registry component.Registry
	Process  component.Process
	// Static is for `check`: no filter runs a program, and a value that a filter
	// cannot give on this host is only a warning.
	Static bool
}

// Config is one agent's configuration.
type Config struct {
	// Flow may be run only if Err returns nil.
	Flow plan.Flow
	// Problems are in the order of files and lines.
	Problems []component.Problem
	// Settings are the keys in effect, in the same order.
	Settings []Setting

	secrets []string
	lines   []*line
}

// Load reads one agent from the files.
func Load(ctx context.Context, files []File, options Options) *Config {
	l := &loader{Options: options, document: readDocument(files)}
	if l.chooseAgent() {
		l.substitute(ctx)
		l.build()
	}
	return l.finish()
}

// Agents returns the names of the agents that the files define.
func Agents(files []File) []string { return readDocument(files).agents() }

// Declaration returns what a component has said of a full key that is set, or nil if none knows it.
func (c *Config) Declaration(key string) *component.Declaration {
	if i := slices.IndexFunc(c.lines, func(l *line) bool { return l.Key == key }); i >= 0 {
		return c.lines[i].declaration
	}
	return nil
}

// Err returns an *Error if a problem keeps the agent from running.
func (c *Config) Err() error {
	failures := slices.DeleteFunc(slices.Clone(c.Problems), func(p component.Problem) bool {
		return p.Severity != component.Error
	})
	if len(failures) == 0 {
		return nil
	}
	return &Error{Problems: failures}
}

// Error holds the problems that keep an agent from running.
type Error struct{ Problems []component.Problem }

// Error returns a line for each problem.
func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, problem := range e.Problems {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

// loader holds the work on one agent.
type loader struct {
	Options
	*document
	// own are the agent's lines.
	own     []*line
	filters map[string]*namedFilter
	flow    plan.Flow
}

func (l *loader) chooseAgent() bool {
	agents := l.agents()
	whole := component.Position{File: l.files[0]}
	switch {
	case len(agents) == 0 && len(l.problems) > 0:
	case len(agents) == 0:
		l.reportf(whole, component.Error, "",
			"no agent is defined; a configuration lists its components in lines such as a1.sources = r1, a1.channels = c1 and a1.sinks = k1")
	case l.Agent == "" && len(agents) > 1:
		l.reportf(whole, component.Error, "", "several agents are defined (%s); choose one with --name", strings.Join(agents, ", "))
	case l.Agent != "" && !slices.Contains(agents, l.Agent):
		l.reportf(whole, component.Error, "", "no agent is named %q; give --name one that is defined: %s", l.Agent, strings.Join(agents, ", "))
	default:
		l.Agent = cmp.Or(l.Agent, agents[0])
		l.flow.Agent = l.Agent
		for _, line := range l.lines {
			owner := line.address().agent
			if owner == l.Agent || strings.EqualFold(owner, l.Agent) && !slices.Contains(agents, owner) {
				l.own = append(l.own, line)
			}
		}
		return true
	}
	return false
}

func (l *loader) finish() *Config {
	problems := hideSecrets(l.problems, l.own)
	slices.SortStableFunc(problems, func(a, b component.Problem) int {
		return cmp.Or(slices.Index(l.files, a.File)-slices.Index(l.files, b.File), a.Line-b.Line)
	})
	return &Config{Flow: l.flow, Problems: slices.Compact(problems), Settings: effective(l.own), secrets: secretsOf(l.own), lines: l.own}
}

// findings collects problems.
type findings struct{ problems []component.Problem }

func (f *findings) reportf(at component.Position, severity component.Severity, key, format string, args ...any) {
	f.problems = append(f.problems, component.Problem{
		Position: at, Severity: severity, Key: key, Message: fmt.Sprintf(format, args...),
	})
}

func (f *findings) warnf(about *line, format string, args ...any) {
	f.reportf(about.Position, component.Warning, about.Key, format, args...)
}

func (f *findings) broken() bool {
	return slices.ContainsFunc(f.problems, func(p component.Problem) bool { return p.Severity == component.Error })
}
