package harness

import (
	"fmt"
	"slices"
	"strings"
)

// Taildir returns the keys of a source that follows the files which match a pattern.
func Taildir(pattern, positionFile string) []string {
	return []string{"type = TAILDIR", "filegroups = f", "filegroups.f = " + pattern, "positionFile = " + positionFile}
}

// Keys returns lines of a configuration, each with a prefix such as "a1.sources.r1.".
func Keys(prefix string, keys []string) string {
	var text strings.Builder
	for _, key := range keys {
		text.WriteString(prefix + key + "\n")
	}
	return text.String()
}

// Text returns the lines, each with its end.
func Text(lines []string) string { return Keys("", lines) }

// Numbered returns lines for an input, of which no two are alike.
func Numbered(prefix string, count int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprintf("%s %07d 用户登录 GET /index.html 200", prefix, i)
	}
	return lines
}

// TailFlow returns a configuration that suits Flume too. In it the source r1 of the agent a1
// follows the Home's in.log, with position.json, and feeds the sink k1 through the memory channel
// c1. A setting is the sink's unless it starts with "a1.", and replaces an earlier one of its key.
func (h *Home) TailFlow(settings ...string) string {
	text := "a1.sources = r1\na1.channels = c1\na1.sinks = k1\n" +
		"a1.sources.r1.channels = c1\na1.channels.c1.type = memory\na1.sinks.k1.channel = c1\n" +
		Keys("a1.sources.r1.", Taildir(h.Path("in.log"), h.Path("position.json")))
	lines := slices.Collect(strings.Lines(text))
	for _, setting := range settings {
		if !strings.HasPrefix(setting, "a1.") {
			setting = "a1.sinks.k1." + setting
		}
		key, _, _ := strings.Cut(setting, " =")
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, key+" =") })
		lines = append(lines, setting+"\n")
	}
	return strings.Join(lines, "")
}
