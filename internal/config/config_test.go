package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/plan"
)

// probe is a sink that shows what it was given.
type probe struct {
	component.Sink
	values map[string]string
}

// registry has stand-ins, so that these tests hold whatever the real components declare.
func registry() component.Registry {
	source := func(name string, listens bool, keys ...string) component.Spec[component.Source] {
		return component.Spec[component.Source]{Type: name, Listens: listens, New: func(s *component.Settings) component.Source {
			for _, key := range keys {
				s.Key(key, "").Path()
			}
			s.Key("batchSize", "").Int()
			s.Key("command", "").Command()
			return nil
		}}
	}
	sink := func(name string, read func(*component.Settings, map[string]string)) component.Spec[component.Sink] {
		return component.Spec[component.Sink]{Type: name, New: func(s *component.Settings) component.Sink {
			made := probe{values: map[string]string{}}
			read(s, made.values)
			return made
		}}
	}
	interceptor := func(name string) component.Spec[component.Interceptor] {
		return component.Spec[component.Interceptor]{
			Type: name, Aliases: []string{"org.example." + name + "$Builder"},
			New: func(s *component.Settings) component.Interceptor { s.Key("value", "").Text(); return nil },
		}
	}
	return component.Registry{
		Sources: component.Specs[component.Source]{
			source("exec", false), source("taildir", false, "positionFile"),
			source("spooldir", false, "spoolDir"), source("netcat", true, "bind", "port"), source("avro", true),
		},
		Interceptors: component.Specs[component.Interceptor]{interceptor("static"), interceptor("timestamp")},
		Channels: component.Specs[component.Channel]{
			{Type: "memory", New: func(s *component.Settings) component.Channel {
				return component.Channel{Capacity: s.Key("capacity", "").Int()}
			}},
			{Type: "file", New: func(s *component.Settings) component.Channel {
				return component.Channel{Log: &component.ChannelLog{CheckpointDir: s.Key("checkpointDir", "").Default("/checkpoint").Path()}}
			}},
			{Type: "kafka", New: func(*component.Settings) component.Channel {
				return component.Channel{Store: new(component.ChannelStore)}
			}},
		},
		Sinks: component.Specs[component.Sink]{
			sink("logger", func(*component.Settings, map[string]string) {}),
			sink("any", func(s *component.Settings, values map[string]string) {
				for _, key := range s.Keys("<key>", "") {
					values[key.Member()] = key.Text()
				}
			}),
			sink("hdfs", func(s *component.Settings, values map[string]string) {
				values["path"] = s.Key("hdfs.path", "").Path()
				values["pin"] = s.Key("pin", "").Secret().Text()
				s.Key("hdfs.rollInterval", "").Seconds()
				s.Key("hdfs.useLocalTimeStamp", "").Bool()
			}),
		},
	}
}

// base is a sound agent of 8 lines.
const base = `a.sources = r
a.channels = c
a.sinks = k
a.sources.r.type = exec
a.sources.r.channels = c
a.channels.c.type = memory
a.sinks.k.type = hdfs
a.sinks.k.channel = c
`

// load reads base with more on top. The lines of more are those of the file "x".
func load(t testing.TB, more ...string) *Config {
	return loadWith(t, Options{}, more...)
}

func loadWith(t testing.TB, options Options, more ...string) *Config {
	options.Registry = registry()
	return Load(t.Context(), []File{{Name: "base", Data: []byte(base)}, {Name: "x", Data: []byte(strings.Join(more, "\n"))}}, options)
}

func mustBeClean(t *testing.T, config *Config) plan.Flow {
	t.Helper()
	if slices.ContainsFunc(config.Problems, func(p component.Problem) bool { return p.Severity != component.Remark }) {
		t.Fatalf("problems: %v", config.Problems)
	}
	return config.Flow
}

func valuesOf(config *Config) map[string]string { return config.Flow.Sinks[0].New().(probe).values }

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestProblems(t *testing.T) {
	second := "a.sinks = k k2; a.sinks.k2.channel = c; "
	twoSources := func(typeName string) string {
		return "a.sources = r r2; a.sources.r2.channels = c; a.sources.r.type = " + typeName + "; a.sources.r2.type = " + typeName
	}
	// Each problem is given by pieces of its line, parted by "…".
	for text, want := range map[string][]string{
		"a.sources = r # the source; a.channels.c.type = MEMORY# glued":             nil,
		"a.sources.r.batchsize = 5":                                                 {"x:1: warning…read as batchSize"},
		"a.Sources.R.batchSize = 5":                                                 {"x:1: warning…letter case"},
		"a.sources.r.batchSize = 5k":                                                {"x:1: error…not a whole number"},
		"a.sinks.k.rollInterval = 5":                                                {"x:1: warning…did you mean hdfs.rollInterval?"},
		"a.sinks.k.hdfs.rollIntervall = 5":                                          {"did you mean hdfs.rollInterval?"},
		"a.sources.r.type = netcat; a.sources.r.host = h":                           {"did you mean bind?"},
		"a.sources.r.selector.type = com.acme.Selector; a.sources.r.selector.x = 1": {"x:1: error…docs/recipes.md"},
		"a.sinks.k.colour = 5":                                                      {"warning…not a key of the hdfs sink"},
		"a.sinks.kk.hdfs.path = /x":                                                 {`warning…does not list "kk"; did you mean k?`},
		"a.sinks.old.type = hdfs; a.sinks.old.pin = 1":                              {"x:1: warning…the 2 keys…add it there"},
		"agent.sinks.k.pin = 1":                                                     {`no agent is named "agent"; did you mean a?`},
		"a.sink.k.pin = 1":                                                          {"did you mean a.sinks?"},
		"Describe the sink":                                                         {"warning: Describe…start a comment with #"},
		"a.sinks.k.pin = 1; a.sinks.k.pin = 2":                                      {"x:2: warning…also set on line 1"},
		`a.sinks.k.hdfs.path = E:\log`:                                              {`warning…read as "E:log"`},
		`a.sinks.k.hdfs.path = C:\temp`:                                             {"warning…single backslash"},
		`a.sinks.k.hdfs.path = C:\users`:                                            {"x:1: error…four hex digits"},
		`a.sinks.k.pin = \t`:                                                        {"warning…counts as absent"},
		"a.sinks.k.hdfs.path = /caf\xe9":                                            {`warning…"/café"; save the file as UTF-8`},
		`a.sinks.k.hdfs.path = "/my logs"`:                                          {"warning…has quotes"},
		"a.sinks = k,":                                                              {"warning…part the names by spaces"},

		"a.sinks.k.hdfs.path = ${env:MILLRACE_UNSET}": {"warning…MILLRACE_UNSET is not set"},
		"a.sinks.k.hdfs.path = ${ROOT}":               {"warning…${env:ROOT}"},
		"a.sources.r.command = echo ${HOME}":          nil,
		"p = ${q}; q = ${p}; a.sinks.k.pin = ${p}":    {"x:3: error…circle"},

		"a.sources.r.type = exce2":              {"x:1: error…use one of exec"},
		"a.sources.r.type = spooldr":            {"error…did you mean spooldir?"},
		"a.sources.r.type = com.acme.SQLSource": {"error…Java class…docs/recipes.md"},
		"a.sinks.topic = x":                     {"warning…as in a.sinks.k.topic"},
		"a.sinks.k = x":                         {"warning…but none of its keys"},
		"a.sinks.k.config = com.example.Checks": {"note…has no effect"},
		"a.sources.r.type = JMS":                {"error…JMS source is not supported; "},
		"a.sinks.k.type = irc; a.sinks.k.t=1":   {"error…IRC sink is not supported"},
		"a.sinks.k.type =":                      {"error…has no type"},
		"a.sources.r.channels = c d":            {`x:1: error…no channel "d"`},
		"a.sinks.k.channel = c c2":              {"base:6: warning…no sink drains", "x:1: error…exactly one"},
		"a.sinks.k.channel =; a.sinks.k.channels = c": {
			"warning…no sink drains", "error…channel: is missing", "x:2: warning…did you mean channel?",
		},
		"a.sources.r.batchSize = x; a.channels.c.capacity = y; a.sinks.k.type = z": {"x:1: error", "x:2: error", "x:3: error"},
		"a.sources.r.interceptors = i":                                             {"error…listed as a"},
		"a.sources.r.interceptors = i; a.sources.r.interceptors.i.type = org.example.static": {
			"error…did you mean org.example.static$Builder?",
		},
		"a.sources.r.interceptors.i.type = static": {`warning…a.sources.r.interceptors does not list "i"`},
		"a.sources.r.selector.header = h":          {"warning…selector.type = multiplexing"},
		"a.sources.r.selector.type = multiplexing; a.sources.r.selector.default = c; a.sources.r.selector.mapping.v = d": {
			`x:3: error…"d" is not among the source's channels`,
		},

		"a.sinks = k k2":   {"warning…runs without it"},
		"a.sources = r r2": {"warning…runs without it"},
		"a.channels = c d": {"warning…runs without it"},
		"a.channels = c d; a.channels.d.type = memory":                   {"warning…not opened"},
		"a.sinks = k k2; a.sinks.k2.type = logger; a.sinks.k2.channel=d": {"warning…runs without it"},
		second + "a.sinks.k2.type = com.acme.Sink":                       {"error…Java class"},

		second + "a.sinks.k2.type = logger":                                                                    {"x:2: warning…competes with k (hdfs)"},
		second + "a.sinks.k2.type = hdfs":                                                                      nil,
		second + "a.sinks.k2.type = hdfs; a.sinks.k2.hdfs.path=/":                                              {"competes"},
		"a.sinks.k.hdfs.path = /%Y":                                                                            {"warning…time of arrival"},
		"a.sinks.k.hdfs.path = /%%Y/%{day}":                                                                    nil,
		"a.sinks.k.hdfs.path = /%Y; a.sources.r.type = avro":                                                   nil,
		"a.sinks.k.hdfs.path = /%Y; a.sinks.k.hdfs.useLocalTimeStamp = true":                                   nil,
		"a.sinks.k.hdfs.path = /%Y; a.sources.r.interceptors = i; a.sources.r.interceptors.i.type = timestamp": nil,
		twoSources("taildir"):                                                                                  {"warning…same position file"},
		twoSources("spooldir") + "; a.sources.r.spoolDir = /in; a.sources.r2.spoolDir = /in/":                  {"warning…same folder"},
		twoSources("netcat") + "; a.sources.r.port = 1; a.sources.r2.port = 1":                                 {"warning…same address and port"},
		"a.sources.r.type = spooldir; a.sources.r.spoolDir = /in; a.sinks.k.hdfs.path = file:///in":            {"warning…read again"},
		"a.channels = c d; a.sources.r.channels = c d; a.channels.c.type = file; a.channels.d.type = file": {
			"warning…no sink drains", "error…also keeps its files in /checkpoint",
		},
	} {
		got := load(t, strings.Split(text, "; ")...).Problems
		if !slices.EqualFunc(got, want, func(problem component.Problem, pieces string) bool {
			return !slices.ContainsFunc(strings.Split(pieces, "…"), func(piece string) bool { return !strings.Contains(problem.String(), piece) })
		}) {
			t.Errorf("%s\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestChoiceOfAgent(t *testing.T) {
	other := strings.ReplaceAll("\n"+base, "\na.", "\nb.")
	equal(t, mustBeClean(t, loadWith(t, Options{Agent: "b"}, other)).Agent, "b")
	for name, want := range map[string]string{"": "several agents are defined (a, b)", "A": `no agent is named "A"`} {
		if err := loadWith(t, Options{Agent: name}, other).Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("agent %q: got %v, want %s", name, err, want)
		}
	}
}

func TestHalfAgents(t *testing.T) {
	for _, text := range []string{
		"a.sources=r\na.channels=c\na.sources.r.type=exec\na.sources.r.channels=c\na.channels.c.type=kafka",
		"a.sinks=k\na.channels=c\na.sinks.k.type=logger\na.sinks.k.channel=c\na.channels.c.type=kafka",
	} {
		flow := mustBeClean(t, Load(t.Context(), []File{{Data: []byte(text)}}, Options{Registry: registry()}))
		equal(t, []int{len(flow.Channels), len(flow.Sources) + len(flow.Sinks)}, []int{1, 1})
	}
}

func TestSelectors(t *testing.T) {
	selector := func(lines ...string) plan.Selector {
		text := []string{"a.channels = c d e", "a.channels.d.type = kafka", "a.channels.e.type = kafka", "a.sources.r.channels = c d e"}
		for _, line := range lines {
			text = append(text, "a.sources.r.selector."+line)
		}
		return mustBeClean(t, load(t, text...)).Sources[0].Selector
	}
	route := func(required, optional string) plan.Route {
		return plan.Route{Required: without(strings.Fields(required), nil), Optional: without(strings.Fields(optional), nil)}
	}
	equal(t, selector("optional = d").Default, route("c e", "d"))
	equal(t, selector("type = load_balancing", "policy = RANDOM"), plan.Selector{Kind: plan.LoadBalancing, Default: route("c d e", ""), Random: true})
	equal(t, selector("type = multiplexing", "header = h", "default = c", "mapping.A = d", "mapping.a = e", "optional.a = e d", "optional.北京 = e"),
		plan.Selector{Kind: plan.Multiplexing, Header: "h", Default: route("c", ""), Mapping: map[string]plan.Route{
			"A": route("d", ""), "a": route("e", "d"), "北京": route("c", "e"),
		}})
}

func TestGroups(t *testing.T) {
	groups := func(lines ...string) []plan.Group {
		text := []string{"a.sinks = k l m", "a.sinkgroups = g", "a.sinkgroups.g.sinks = k l m"}
		for _, name := range []string{"l", "m"} {
			text = append(text, "a.sinks."+name+".type = logger", "a.sinks."+name+".channel = c")
		}
		for _, line := range lines {
			text = append(text, "a.sinkgroups.g.processor."+line)
		}
		return mustBeClean(t, load(t, text...)).Groups
	}
	equal(t, groups("type = failover", "priority.l = 5", "priority.m = 10"),
		[]plan.Group{{Name: "g", Sinks: []string{"m", "l", "k"}, Failover: true, MaxBackoff: 30 * time.Second}})
	equal(t, groups("type = load_balance", "backoff = true", "selector = random", "selector.maxTimeOut = 7000"),
		[]plan.Group{{Name: "g", Sinks: []string{"k", "l", "m"}, MaxBackoff: 7 * time.Second}})
}

func TestDigestFollowsSettingsOnly(t *testing.T) {
	chain := []string{"a.sources.r.interceptors = i", "a.sources.r.interceptors.i.type = static"}
	before := load(t, chain...).Flow
	moved := load(t, "# a comment", chain[1], chain[0]).Flow
	changed := load(t, chain[0], chain[1], "a.sources.r.interceptors.i.value = 1").Flow
	equal(t, moved.Sources[0].Digest, before.Sources[0].Digest)
	equal(t, changed.Sinks[0].Digest, before.Sinks[0].Digest)
	if changed.Sources[0].Digest == before.Sources[0].Digest {
		t.Error("the source's digest misses a change to its interceptor")
	}
}

func TestManyComponents(t *testing.T) {
	const count = 2000
	var text, sinkNames []string
	for i := range count {
		sinkNames = append(sinkNames, fmt.Sprint("k", i))
		text = append(text, fmt.Sprintf("a.sinks.k%d.type = hdfs\na.sinks.k%[1]d.channel = c", i))
	}
	config := load(t, append(text, "a.sinks = k "+strings.Join(sinkNames, " "))...)
	equal(t, len(mustBeClean(t, config).Sinks), count+1)
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		"", `a.sinks.k.hdfs.path = ${a.sinks}\#$${x} ${env:${y:-z}} # c`, "a.sinkgroups=g\na.sinkgroups.g.sinks=k",
		"a.configfilters=f\na.configfilters.f.type=env\na.sinks.k.pin=${f['HOME']}", "a.sources.r.interceptors.=\\u00", "a.sinks.k=${date:y'}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		config := loadWith(t, Options{Static: true}, text)
		if config.Err() != nil {
			return
		}
		var named []string
		for _, source := range config.Flow.Sources {
			source.New()
			named = append(named, source.Channels...)
		}
		for _, sink := range config.Flow.Sinks {
			sink.New()
			named = append(named, sink.Channel)
		}
		for _, channel := range config.Flow.Channels {
			channel.New()
			named = without(named, []string{channel.Name})
		}
		if len(named) > 0 {
			t.Fatalf("the flow names channels that it lacks: %q", named)
		}
	})
}
