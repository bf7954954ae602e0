package config

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/hostinfo"
	"github.com/millrace-dev/millrace/internal/javatime"
)

const (
	maxSubstitutionDepth = 32
	// maxSubstituted bounds the bytes that all substitutions together may insert.
	maxSubstituted = 16 << 20

	envResolver = "org.apache.flume.node.EnvVarResolverProperties"
)

type substitutionState int

const (
	asWritten substitutionState = iota
	beingSubstituted
	substituted
)

// substituter replaces ${...} in values.
type substituter struct {
	*loader
	ctx      context.Context
	inserted int
}

// substitute completes the agent's values. The lines that set up filters come first,
// since the others may use those filters.
func (l *loader) substitute(ctx context.Context) {
	s := &substituter{loader: l, ctx: ctx}
	for _, ofFilters := range []bool{true, false} {
		for _, line := range l.own {
			if (line.address().kind == configFilters) != ofFilters {
				continue
			}
			if err := s.complete(line, 0); err != nil {
				l.reportf(line.Position, component.Error, line.Key, "%v", err)
			}
		}
		if ofFilters {
			l.buildFilters()
		}
	}
}

func (s *substituter) complete(l *line, depth int) error {
	switch l.substitution {
	case substituted:
		return nil
	case beingSubstituted:
		return fmt.Errorf("${%s} stands for itself in the end; break the circle", l.Key)
	}
	l.substitution = beingSubstituted
	text, hashes, err := s.expand(l, l.Value, l.LiteralHashes, depth)
	l.substitution = substituted
	if err != nil {
		l.unknowable = true
		return err
	}
	l.Value, l.LiteralHashes = text, hashes
	l.trim()
	return nil
}

// expand returns text with its variables replaced, and where its literal #s now are.
func (s *substituter) expand(l *line, text string, hashes []int, depth int) (string, []int, error) {
	if depth > maxSubstitutionDepth {
		return "", nil, fmt.Errorf("${} is nested more than %d deep; write the value out", maxSubstitutionDepth)
	}
	var out strings.Builder
	var moved []int
	at := 0
	copyTo := func(end int) {
		for ; len(hashes) > 0 && hashes[0] < end; hashes = hashes[1:] {
			if hashes[0] >= at {
				moved = append(moved, out.Len()+hashes[0]-at)
			}
		}
		out.WriteString(text[at:end])
		at = end
	}
	for {
		start := strings.Index(text[at:], "${")
		if start < 0 {
			break
		}
		start += at
		if start > at && text[start-1] == '$' && !l.verbatim {
			copyTo(start - 1)
			at = start
			copyTo(start + len("${"))
			continue
		}
		end := variableEnd(text, start)
		if end < 0 {
			break
		}
		value, found, err := s.resolve(l, text[start+len("${"):end-len("}")], depth)
		if err != nil {
			return "", nil, err
		}
		if !found {
			copyTo(end)
			continue
		}
		if s.inserted += len(value); s.inserted > maxSubstituted {
			return "", nil, fmt.Errorf("${} adds more than %d MiB to the configuration; shorten the values that it names", maxSubstituted>>20)
		}
		copyTo(start)
		for i := range len(value) {
			if value[i] == '#' {
				moved = append(moved, out.Len()+i)
			}
		}
		out.WriteString(value)
		at = end
	}
	copyTo(len(text))
	return out.String(), moved, nil
}

// variableEnd returns the offset after the } that closes the ${ at start, or -1.
func variableEnd(text string, start int) int {
	open := 0
	for i := start; i < len(text); i++ {
		if strings.HasPrefix(text[i:], "${") {
			open++
		} else if text[i] == '}' {
			if open--; open == 0 {
				return i + 1
			}
		}
	}
	return -1
}

// resolve returns the value of what stands between ${ and }.
func (s *substituter) resolve(l *line, expression string, depth int) (value string, found bool, err error) {
	if expression, _, err = s.expand(l, expression, nil, depth+1); err != nil {
		return "", false, err
	}
	if filter, key, isCall := s.filterCall(expression); isCall {
		value, found = s.callFilter(s.ctx, l, filter, key)
		return value, found, nil
	}
	if l.verbatim {
		l.unresolved = append(l.unresolved, expression)
		return "", false, nil
	}
	name, fallback, hasFallback := strings.Cut(expression, ":-")
	value, found, err = s.lookUp(l, name, depth)
	switch {
	case found && secretName(name):
		l.secrets = append(l.secrets, value)
	case !found && hasFallback:
		return fallback, true, err
	case !found:
		l.unresolved = append(l.unresolved, name)
	}
	return value, found, err
}

func (s *substituter) lookUp(l *line, name string, depth int) (value string, found bool, err error) {
	switch prefix, rest, _ := strings.Cut(name, ":"); {
	case rest == "":
	case strings.EqualFold(prefix, "env"):
		value, found = os.LookupEnv(rest)
		return value, found, nil
	case strings.EqualFold(prefix, "sys"):
		value, found = hostinfo.Property(s.Process, rest)
		return value, found, nil
	case strings.EqualFold(prefix, "date"):
		date, err := javatime.AppendDate(nil, time.Now(), rest)
		return string(date), err == nil, err
	}
	if other := s.byKey[name]; other != nil {
		other.referenced = true
		err = s.complete(other, depth+1)
		l.secrets = appendNew(l.secrets, other.secrets)
		l.unresolved = appendNew(l.unresolved, other.unresolved)
		l.unknowable = l.unknowable || other.unknowable
		return other.withoutComment(), true, err
	}
	if s.Process.Properties["propertiesImplementation"] == envResolver {
		value, found = os.LookupEnv(name)
	}
	return value, found, nil
}

func appendNew(list, more []string) []string {
	list = append(list, more...)
	slices.Sort(list)
	return slices.Compact(list)
}

// withoutComment is for a value that is used inside another, and so has no type of its own.
func (l *line) withoutComment() string {
	if at := strings.Index(l.Value, " #"); at >= 0 && !slices.Contains(l.LiteralHashes, at+1) {
		return strings.TrimSpace(l.Value[:at])
	}
	return l.Value
}

// warnOfUnresolved explains each ${} that stayed in a value that a component has read.
func (f *findings) warnOfUnresolved(l *line) {
	// A shell and a regex replacement have a ${} of their own.
	ownSyntax := l.declaration.Type == "command" || strings.HasSuffix(l.declaration.Name, "replaceString")
	for _, name := range appendNew(nil, l.unresolved) {
		prefix, rest, _ := strings.Cut(name, ":")
		var cause string
		switch prefix = strings.ToLower(prefix); {
		case ownSyntax && prefix != "env" && prefix != "sys":
			continue
		case l.verbatim:
			cause = "nothing is substituted in a configuration from ZooKeeper; use a config filter"
		case prefix == "env":
			cause = fmt.Sprintf("the variable %s is not set; export it, or write ${%s:-default}", rest, name)
		case prefix == "sys":
			cause = fmt.Sprintf("that property is not set; pass -D%s=value", rest)
		case strings.HasSuffix(name, "]"):
			cause = "no such filter is listed in configfilters"
		case rest != "":
			cause = "the only prefixes are env:, sys: and date:"
		default:
			cause = fmt.Sprintf("no key has that name; for an environment variable write ${env:%s}, or pass -DpropertiesImplementation=%s", name, envResolver)
		}
		if l.isSecret() && rest == "" {
			f.warnf(l, "holds a ${} that is left as it is, because no key or filter has that name; for an environment variable write ${env:NAME}")
		} else {
			f.warnf(l, "${%s} is left as it is, because %s", name, cause)
		}
	}
}
