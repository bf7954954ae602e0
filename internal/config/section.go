package config

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/plan"
)

// section is the lines of one component, and the reading of them.
type section struct {
	findings
	kind kind
	name string
	// prefix is what the keys start with, such as "a1.sinks.k1.".
	prefix string
	// position is the line of the type, or else that of the list which names the component.
	position component.Position
	lines    []*line
	process  component.Process
	settings *component.Settings
	// typeName is the Type of the component's Spec, or empty if that is unknown.
	typeName string
}

func newSection(prefix string, position component.Position, lines []*line, process component.Process) *section {
	s := &section{prefix: prefix, position: position, lines: lines, process: process}
	if typeLine := s.line("type"); typeLine != nil {
		s.position = typeLine.Position
	}
	s.settings = s.fresh()
	return s
}

// fresh returns settings that nothing has read yet. Like Flume's, they lack empty values.
func (s *section) fresh() *component.Settings {
	var entries []component.Entry
	for _, l := range s.lines {
		if l.Value != "" {
			entries = append(entries, l.Entry)
		}
	}
	return component.NewSettings(s.prefix, s.position, entries, s.process)
}

// peek returns a key that the component itself declares, without counting it as read.
func (s *section) peek(name string) *component.Key { return s.fresh().Key(name, "") }

func (s *section) line(key string) *line {
	for _, l := range s.lines {
		if strings.EqualFold(l.Key, s.prefix+key) {
			return l
		}
	}
	return nil
}

// tell reports a problem at the given key, or at the component if the key is absent.
func (s *section) tell(severity component.Severity, key, format string, args ...any) {
	if l := s.line(key); l != nil {
		s.reportf(l.Position, severity, l.Key, format, args...)
		return
	}
	s.reportf(s.position, severity, strings.TrimSuffix(s.prefix, "."), format, args...)
}

func (s *section) node() plan.Node {
	return plan.Node{Name: s.name, Type: s.typeName, Position: s.position, Digest: digest(s.prefix, s.lines)}
}

// digest is the same in every run, wherever the lines stand.
func digest(prefix string, lines []*line) uint64 {
	settings := make([]string, len(lines))
	for i, l := range lines {
		settings[i] = fmt.Sprintf("%q=%q", l.Key[min(len(l.Key), len(prefix)):], l.Value)
	}
	slices.Sort(settings)
	sum := sha256.Sum256([]byte(strings.Join(settings, "\n")))
	return binary.BigEndian.Uint64(sum[:])
}

// names reads a list of components' names. Flume parts them by spaces only.
func names(key *component.Key) []string {
	text := strings.Join(key.Names(), " ")
	listed := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" ,，", r) })
	if strings.ContainsAny(text, ",，") {
		key.Warnf("is read as %q, though Flume takes a comma for part of a name; part the names by spaces", strings.Join(listed, " "))
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(listed, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

// children reads the list of components of one kind, such as an agent's sinks or a
// source's interceptors, and gives each the lines that lie under its name.
func (s *section) children(of kind, doc string, lines []*line) []*section {
	listed := names(s.settings.Key(string(of), doc))
	prefix := s.prefix + string(of) + "."
	position := s.position
	if list := s.line(string(of)); list != nil {
		position = list.Position
	}

	owners := map[string]string{}
	for _, name := range listed {
		owners[strings.ToLower(name)] = name
	}
	for _, name := range listed {
		owners[name] = name
	}
	owned := map[string][]*line{}
	var unlisted []string
	// Of equally likely names, the one on the line above was probably meant.
	above, last := map[string]string{}, ""
	for _, l := range lines {
		if !hasPrefixFold(l.Key, prefix) {
			continue
		}
		name, _, _ := strings.Cut(l.Key[len(prefix):], ".")
		if owner, found := owners[name]; found {
			name, last = owner, owner
		} else if owner, found := owners[strings.ToLower(name)]; found {
			name, last = owner, owner
		} else if owned[name] == nil {
			unlisted, above[name] = append(unlisted, name), last
		}
		owned[name] = append(owned[name], l)
	}
	for _, name := range unlisted {
		s.warnOfUnlisted(of, name, owned[name], append(strings.Fields(above[name]), listed[:min(len(listed), maxComparisons)]...))
	}

	children := make([]*section, len(listed))
	for i, name := range listed {
		children[i] = newSection(prefix+name+".", position, owned[name], s.process)
		children[i].kind, children[i].name = of, name
	}
	return children
}

func (s *section) warnOfUnlisted(of kind, name string, lines []*line, candidates []string) {
	subject := "is not used"
	if len(lines) > 1 {
		subject = fmt.Sprintf("is not used (none of the %d keys of %s is)", len(lines), name)
	}
	hasType := slices.ContainsFunc(lines, func(l *line) bool { return strings.HasSuffix(l.Key, "."+name+".type") })
	cure := "add it there, or remove its keys"
	if listPrefix := s.prefix + string(of) + "."; len(lines) == 1 && len(lines[0].Key) == len(listPrefix+name) && len(candidates) > 0 {
		cure = fmt.Sprintf("if it is a key, put its owner's name before it, as in %s%s.%s", listPrefix, candidates[0], name)
	} else if likely := closest(name, candidates); likely != "" && !hasType {
		cure = fmt.Sprintf("did you mean %s?", likely)
	}
	s.warnf(lines[0], "%s, because %s%s does not list %q; %s", subject, s.prefix, of, name, cure)
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

// configure finds the section's type among specs and has it read its keys. It returns
// the Spec and what that made, or false if there is no such type.
func configure[T any](s *section, specs component.Specs[T]) (spec component.Spec[T], made T, found bool) {
	key := s.settings.Key("type", "The component's type.")
	name := key.Word()
	spec, found = specs.Find(name)
	switch {
	case found:
		s.typeName = spec.Type
		made = spec.New(s.settings)
		if !slices.ContainsFunc(s.settings.Declared(), func(d *component.Declaration) bool { return d.Name == "config" }) && s.line("config") != nil {
			s.settings.NoEffect("It names a Java class that validates a custom component.", "config")
		}
	case len(s.lines) == 0:
		s.settings.Errorf("%q is listed as a %s, but no key starts with %s; define it, or take it off the list", s.name, s.kind.singular(), s.prefix)
	case name == "":
		s.settings.Errorf("has no type; add %stype with one of %s", s.prefix, strings.Join(specs.Types(), ", "))
	default:
		key.Errorf("%s", explainUnknownType(s.kind, name, specs))
	}
	return spec, made, found
}

// factory returns a function that makes a new instance of the section's component.
func factory[T any](s *section, spec component.Spec[T]) func() T {
	return func() T { return spec.New(s.fresh()) }
}

// review gathers what reading has found, once every key is declared. Keys that were not
// read count as unknown only if the section's type is known.
func (s *section) review(typeIsKnown bool) {
	byKey := make(map[string]*line, len(s.lines))
	for _, l := range s.lines {
		byKey[l.Key] = l
		if l.blank {
			s.warnf(l, "counts as absent, because Flume trims spaces, tabs and control characters from every value")
		}
	}
	// The keys of an unknown part, such as a custom serializer, cannot be judged.
	var unknownParts []string
	for _, problem := range s.settings.Problems() {
		if l := byKey[problem.Key]; l == nil || !l.unknowable {
			s.problems = append(s.problems, problem)
		}
		if problem.Severity == component.Error && byKey[problem.Key] != nil {
			unknownParts = append(unknownParts, strings.TrimSuffix(problem.Key, ".type")+".")
		}
	}
	for entry, declaration := range s.settings.Entries {
		l := byKey[entry.Key]
		switch {
		case declaration != nil:
			l.declaration = declaration
			s.warnOfSpelling(l)
			s.warnOfUnresolved(l)
		case typeIsKnown && !l.referenced && !slices.ContainsFunc(unknownParts, func(part string) bool { return strings.HasPrefix(l.Key, part) }):
			s.warnOfUnknown(l)
		}
	}
}

func (f *findings) warnOfSpelling(l *line) {
	shown := l.shown()
	if l.overrides > 0 {
		f.warnf(l, "is also set on line %d, and this later value wins; remove one of them", l.overrides)
	}
	if l.LostBackslash {
		f.warnf(l, `is read as "%s", because a single backslash starts an escape; write \\ for a backslash, or / in a path`, shown)
	}
	if quote := l.Value[:1]; l.declaration.Type == "path" && strings.ContainsAny(quote, `"'`) && strings.Count(l.Value, quote) == 2 {
		f.warnf(l, "has quotes, which are part of the path, as in Flume; remove them, even if the path has spaces")
	}
	if l.Latin1 {
		f.warnf(l, `is not UTF-8, so it is read as ISO-8859-1, as in Flume: "%s"; save the file as UTF-8`, shown)
	}
}

func (s *section) warnOfUnknown(l *line) {
	key := l.Key[min(len(l.Key), len(s.prefix)):]
	var known []string
	for _, declaration := range s.settings.Declared() {
		known = append(append(known, declaration.Name), declaration.Aliases...)
	}
	owner := strings.TrimSpace(s.typeName + " " + s.kind.singular())
	switch likely := nearestKey(key, known); {
	case key == "":
		s.warnf(l, "is not used, because it names the %s but none of its keys; add the key, as in %s<key>", owner, s.prefix)
	case s.kind == sources && s.line("selector.type") == nil && hasPrefixFold(key, "selector.") && likely != "selector.type":
		s.warnf(l, "is not used, because without selector.type every channel gets every event; to route by a header add %sselector.type = multiplexing", s.prefix)
	case likely != "":
		s.warnf(l, "is not a key of the %s, and is not used; did you mean %s?", owner, likely)
	default:
		s.warnf(l, "is not a key of the %s, and is not used; remove it, or see docs/reference", owner)
	}
}

// leaveOut turns the section's errors into warnings, for an agent that can do without it.
func (s *section) leaveOut() {
	for i, problem := range s.problems {
		if problem.Severity == component.Error {
			s.problems[i].Severity = component.Warning
			s.problems[i].Message = fmt.Sprintf("%s (no source depends on %s, so the agent runs without it)",
				strings.TrimSuffix(problem.Message, "."), s.name)
		}
	}
}
