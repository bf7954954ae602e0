package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/pathtemplate"
	"github.com/millrace-dev/millrace/internal/plan"
)

// warnOfTraps reports mistakes that no component can see by itself.
func (w *wiring) warnOfTraps(groups []plan.Group) {
	groupOf := map[string]string{}
	for _, group := range groups {
		for _, sink := range group.Sinks {
			groupOf[sink] = group.Name
		}
	}
	for _, channel := range w.channels {
		channel.warnOfLooseEnd()
		channel.warnOfCompetition(groupOf)
		channel.warnOfMissingTime()
		channel.warnOfTopicLoop()
	}
	w.refuseSharedFolders()
	w.warnOfSharedInput()
	w.warnOfLoops()
}

func (c *channelSection) warnOfLooseEnd() {
	switch {
	case c.isDeadEnd():
		c.tell(component.Warning, "", "no sink drains this channel, so it will fill up and hold %s back; give it a sink", c.sources[0].name)
	case len(c.sinks) > 0 && c.typeName != "" && !c.hasEvents():
		c.tell(component.Warning, "", "no source feeds this channel, so %s gets nothing; add it to a source's channels", c.sinks[0].name)
	}
}

// destination tells apart sinks that cannot have been meant to share one flow of events.
func (s *sinkSection) destination() string {
	for _, key := range []string{"hdfs.path", "kafka.topic", "topic"} {
		if s.line(key) != nil {
			return s.typeName + " " + s.peek(key).Path()
		}
	}
	return s.typeName
}

func (c *channelSection) warnOfCompetition(groupOf map[string]string) {
	if len(c.sinks) < 2 {
		return
	}
	first := c.sinks[0]
	for _, sink := range c.sinks[1:] {
		grouped := groupOf[sink.name] != "" && groupOf[sink.name] == groupOf[first.name]
		if !grouped && sink.typeName != "" && first.typeName != "" && sink.destination() != first.destination() {
			sink.tell(component.Warning, "channel", "%s (%s) competes with %s (%s) for the events of %s: each event goes to only one of them; "+
				"for a copy to each, give every sink its own channel and list them all in the source's channels",
				sink.name, sink.typeName, first.name, first.typeName, c.name)
		}
	}
}

func (c *channelSection) warnOfMissingTime() {
	untimed := slices.IndexFunc(c.sources, (*sourceSection).neverSetsTime)
	if untimed < 0 {
		return
	}
	for _, sink := range c.sinks {
		if sink.typeName != "hdfs" || sink.peek("hdfs.useLocalTimeStamp").Bool() {
			continue
		}
		for _, key := range []string{"hdfs.path", "hdfs.filePrefix"} {
			if hasTimeEscape(sink.peek(key).Path()) {
				sink.tell(component.Warning, key, "has time escapes, but nothing gives the events of %s a timestamp header, so their time of arrival is used (Flume would stall); "+
					"add a time interceptor to use the time in each line, or set hdfs.useLocalTimeStamp = true", c.sources[untimed].name)
				break
			}
		}
	}
}

// neverSetsTime reports whether the source's events certainly have no timestamp header.
func (s *sourceSection) neverSetsTime() bool {
	mentionsTime := func(l *line) bool { return strings.Contains(strings.ToLower(l.Key+l.Value), "timestamp") }
	maySetTime := func(step *section) bool {
		explicit := []string{"host", "static", "regex_filter", "regex_extractor", "search_replace", "remove_header", "uuid", "json", "expr", "dedupe", "throttle"}
		return !slices.Contains(explicit, strings.ToLower(step.typeName)) || slices.ContainsFunc(step.lines, mentionsTime)
	}
	return slices.Contains([]string{"taildir", "spooldir", "exec", "netcat", "netcatudp", "seq"}, strings.ToLower(s.typeName)) &&
		!slices.ContainsFunc(s.lines, mentionsTime) && !slices.ContainsFunc(s.interceptors, maySetTime)
}

func hasTimeEscape(path string) bool {
	template, err := pathtemplate.Compile(path, pathtemplate.Options{})
	return err == nil && template.UsesTime()
}

// claims notes which component first used each folder, file or port.
type claims map[string]string

// rival claims what for name, and returns another component that already has it, or "".
func (c claims) rival(what, name string) string {
	if holder := c[what]; holder != "" && holder != name {
		return holder
	}
	c[what] = name
	return ""
}

func (w *wiring) refuseSharedFolders() {
	folders := claims{}
	for _, channel := range w.channels {
		log := channel.made.Log
		if log == nil || !channel.isNeeded() {
			continue
		}
		for i, dir := range append([]string{log.CheckpointDir}, log.DataDirs...) {
			if other := folders.rival(filepath.Clean(dir), channel.name); other != "" {
				channel.tell(component.Error, []string{"checkpointDir", "dataDirs"}[min(i, 1)],
					"the channel %s also keeps its files in %s, and a folder can serve only one; give each channel its own checkpointDir and dataDirs", other, dir)
				break
			}
		}
	}
}

func (w *wiring) warnOfSharedInput() {
	taken := claims{}
	for _, source := range w.sources {
		switch typeName := strings.ToLower(source.typeName); {
		case typeName == "taildir":
			if other := taken.rival("position "+filepath.Clean(source.peek("positionFile").Path()), source.name); other != "" {
				source.tell(component.Warning, "positionFile", "%s has the same position file, and each would overwrite the other's positions; give each source its own positionFile", other)
			}
		case typeName == "spooldir" && source.line("spoolDir") != nil:
			if other := taken.rival("spool "+filepath.Clean(source.peek("spoolDir").Path()), source.name); other != "" {
				source.tell(component.Warning, "spoolDir", "%s spools the same folder, so the two take files from each other unless their patterns differ; give each its own folder, or at least its own trackerDir", other)
			}
		case source.plan.Listens && source.peek("port").Port() != 0:
			address := fmt.Sprint(source.peek("bind").Alias("host").Word(), source.peek("port").Port(), strings.HasSuffix(typeName, "udp"))
			if other := taken.rival(address, source.name); other != "" {
				source.tell(component.Warning, "port", "%s listens on the same address and port, so one of them cannot start; give each its own port", other)
			}
		}
	}
}

// warnOfLoops reports sinks that write into a folder that the agent itself spools.
func (w *wiring) warnOfLoops() {
	spooled := map[string]string{}
	for _, source := range w.sources {
		if strings.EqualFold(source.typeName, "spooldir") {
			spooled[filepath.Clean(source.peek("spoolDir").Path())] = source.name
		}
	}
	for _, sink := range w.sinks {
		for _, key := range []string{"sink.directory", "hdfs.path"} {
			dir := sink.peek(key).Path()
			if key == "hdfs.path" && !strings.HasPrefix(dir, "file:") {
				continue
			}
			dir = strings.TrimPrefix(dir, "file:")
			if source := spooled[filepath.Clean(dir)]; source != "" && dir != "" {
				sink.tell(component.Warning, key, "is the folder that %s spools, so what is written there is read again; write to another folder", source)
			}
		}
	}
}
