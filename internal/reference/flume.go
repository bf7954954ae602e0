package reference

import (
	"context"
	_ "embed" // for the list of Flume's keys
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/config"
)

//go:embed flume.txt
var flumeList string

// family is a section of flume.txt: components that one key chooses between.
type family struct {
	title, prefix, chooser string
	settings               []string
	members                []flumeComponent
}

type flumeComponent struct{ names, keys, settings []string }

func flumeFamilies() (families []*family) {
	for line := range strings.Lines(flumeList) {
		if heading, ok := strings.CutPrefix(line, "== "); ok {
			fields := strings.Split(heading, "|")
			families = append(families, &family{
				title: strings.TrimSpace(fields[0]), prefix: strings.TrimSpace(fields[1]), chooser: strings.TrimSpace(fields[2]),
				settings: strings.Fields(fields[3]),
			})
		} else if names, keys, ok := strings.Cut(line, ":"); ok && line[0] != '#' {
			last := families[len(families)-1]
			keys, settings, _ := strings.Cut(keys, "|")
			last.members = append(last.members, flumeComponent{strings.Fields(names), strings.Fields(keys), strings.Fields(settings)})
		}
	}
	return families
}

type verdict string

const (
	works    verdict = "Works"
	noEffect verdict = "No effect"
	refused  verdict = "Refused"
	unknown  verdict = "Unknown"
)

type status struct {
	verdict
	why string
}

// trial finds a status as a user would: by what `check` says of a configuration.
type trial struct {
	*family
	registry component.Registry
}

const smallestFlow = "sources=r channels=c sinks=k sources.r.type=seq sources.r.channels=c channels.c.type=memory sinks.k.type=null sinks.k.channel=c"

// ask sets key last, and returns who read it and what was said of it.
func (t trial) ask(key, value string, before ...string) (*component.Declaration, []component.Problem) {
	lines := slices.Concat(strings.Fields(smallestFlow), t.settings, before, []string{key + "=" + value})
	file := config.File{Name: "trial", Data: []byte("a." + strings.Join(lines, "\na."))}
	loaded := config.Load(context.Background(), []config.File{file}, config.Options{Registry: t.registry, Static: true})
	return loaded.Declaration("a." + key), slices.DeleteFunc(loaded.Problems, func(p component.Problem) bool {
		// A part, such as a serializer, shares the fate of an owner that is refused.
		return p.Key != "a."+key && !isAbsence(p) || strings.HasPrefix(p.Message, "is also set")
	})
}

func isAbsence(p component.Problem) bool {
	return strings.HasSuffix(p.Key, ".type") && strings.Contains(p.Message, " is not supported; ")
}

func (t trial) ofName(name string) status {
	declaration, problems := t.ask(t.chooser, name)
	if i := slices.IndexFunc(problems, isAbsence); i >= 0 {
		return status{refused, "T" + strings.TrimPrefix(problems[i].Message, "t") + "."}
	}
	if declaration == nil || slices.ContainsFunc(problems, func(p component.Problem) bool { return p.Severity == component.Error }) {
		return status{verdict: unknown}
	}
	return status{verdict: works}
}

var placeholder = regexp.MustCompile(`<\w+>`)

func (t trial) ofKey(c flumeComponent, key string) status {
	var chosen []string
	if len(c.names) > 0 {
		chosen = []string{t.chooser + "=" + c.names[0]}
	}
	// 200 serves as a number, a port, a status and a name alike.
	full := t.prefix + placeholder.ReplaceAllString(key, "200")
	for _, setting := range c.settings {
		chosen = append(chosen, t.prefix+setting)
	}
	declaration, problems := t.ask(full, "200", chosen...)
	switch {
	case declaration == nil:
		return status{verdict: unknown}
	case declaration.NoEffect:
		return status{noEffect, declaration.Doc}
	case declaration.Type != "" || len(problems) == 0:
		return status{verdict: works}
	// The value was never read, so the problem is with the key itself.
	case problems[0].Severity == component.Error:
		return status{refused, "It " + problems[0].Message + "."}
	}
	return status{noEffect, "It " + problems[0].Message + "."}
}

// statusRow is keys that have one status.
type statusRow struct {
	status
	keys []string
}

// rows groups a component's keys by status. A row with no keys is about the component itself.
func (t trial) rows(c flumeComponent) (rows []statusRow) {
	for _, name := range c.names {
		if s := t.ofName(name); s.verdict != works && !slices.ContainsFunc(rows, func(r statusRow) bool { return r.status == s }) {
			rows = append(rows, statusRow{status: s})
		}
	}
	if len(rows) > 0 {
		return rows
	} else if len(c.keys) == 0 {
		return []statusRow{{status: status{verdict: works}}}
	}
	for _, key := range c.keys {
		s := t.ofKey(c, key)
		at := slices.IndexFunc(rows, func(r statusRow) bool { return r.status == s })
		if at < 0 {
			at, rows = len(rows), append(rows, statusRow{status: s})
		}
		rows[at].keys = append(rows[at].keys, key)
	}
	order := []verdict{works, noEffect, refused, unknown}
	slices.SortStableFunc(rows, func(a, b statusRow) int { return slices.Index(order, a.verdict) - slices.Index(order, b.verdict) })
	return rows
}

const flumeIntroduction = `# Flume's components and keys

Each component and key of Flume 1.11, and the sinks that 1.9 still had, with what ` + "`millrace check`" + ` makes of it.

| Status | Meaning |
|---|---|
| Works | It is read and used. The [reference](README.md) has its values, and [migrating.md](../migrating.md) the differences. |
| No effect | It is accepted and unused, for the reason given. |
| Refused | It is an error, whose message names the alternative. |

A name that ends in ` + "`<key>`" + ` stands for the keys of that family which the reference does not list. Many of Kafka's client
properties, for example, are listed there and work.

The system properties ` + "`flume.monitoring.type`, `.port`, `.hosts`, `.pollFrequency` and `.isGanglia3`" + ` work, for
[HTTP and Ganglia](../monitoring.md).
`

func flumePage(registry component.Registry) string {
	var page strings.Builder
	page.WriteString(notice + flumeIntroduction)
	for _, f := range flumeFamilies() {
		fmt.Fprintf(&page, "\n## %s\n\n| Component | Keys | Status | |\n|---|---|---|---|\n", f.title)
		for _, c := range f.members {
			names := "All"
			if len(c.names) > 0 {
				names = strings.ReplaceAll(codes(c.names), ", ", "<br>")
			}
			for _, row := range (trial{f, registry}).rows(c) {
				keys := ""
				if len(row.keys) > 0 {
					keys = codes(row.keys)
				}
				fmt.Fprintf(&page, "| %s | %s | %s | %s |\n", names, keys, row.verdict, cell(row.why))
				names = ""
			}
		}
	}
	return page.String()
}
