//go:build linux

package main

import (
	"embed"
	"fmt"
	"log"
	"os/exec"
	"slices"
	"text/template"
)

//go:embed peers
var configFiles embed.FS

// A contender is a program under comparison. It takes part in the workloads for which it
// has a template, which is executed on the trial.
type contender struct {
	name, title, program string
	// args starts the program, given its configuration file and a folder for its state.
	args func(config, state string) []string
	// version is the argument that prints the version.
	version string
	// tuning names a second set of settings, which templates choose by .Tuned.
	tuning  string
	configs *template.Template
}

var (
	millrace = &contender{
		name: "millrace", title: "Millrace",
		configs: templates("peers/flume/*", "peers/millrace/*"),
		args: func(config, state string) []string {
			return []string{"agent", "-n", "a", "-f", config, "--state-dir", state}
		},
	}
	fluentBit = &contender{
		name: "fluent-bit", title: "Fluent Bit", program: "fluent-bit", version: "--version", tuning: "threaded",
		configs: templates("peers/fluent-bit/*"),
		args:    func(config, _ string) []string { return []string{"-c", config} },
	}
	flume = &contender{
		name: "flume", title: "Flume", program: "flume-ng", version: "version", tuning: "large batches",
		configs: templates("peers/flume/*"),
		args:    func(config, _ string) []string { return []string{"agent", "-n", "a", "-f", config, "-Xmx1g"} },
	}
	rsyslog = &contender{
		name: "rsyslog", title: "rsyslog", program: "rsyslogd", version: "-v",
		configs: templates("peers/rsyslog/*"),
		args:    func(config, _ string) []string { return []string{"-n", "-iNONE", "-f", config} },
	}
	peers = []*contender{
		fluentBit,
		flume,
		rsyslog,
		{
			name: "syslog-ng", title: "syslog-ng", program: "syslog-ng", version: "--version",
			configs: templates("peers/syslog-ng/*"),
			args: func(config, state string) []string {
				return []string{"-F", "--no-caps", "-f", config, "-R", state + "/persist", "-p", state + "/pid", "-c", state + "/ctl"}
			},
		},
	}
	// baseline is no collector, but the plainest tool for the job. Its templates are scripts.
	baseline = &contender{
		name: "baseline", title: "Baseline", program: "sh",
		configs: templates("peers/baseline/*"),
		args:    func(config, _ string) []string { return []string{"-e", config} },
	}
)

func templates(patterns ...string) *template.Template {
	return template.Must(template.ParseFS(configFiles, patterns...))
}

func peerNames() (names []string) {
	for _, p := range peers {
		names = append(names, p.name)
	}
	return names
}

func chooseContenders(list string) ([]*contender, error) {
	names, err := pick(list, append(peerNames(), "none"))
	if err != nil {
		return nil, err
	}
	chosen := []*contender{millrace, baseline}
	for _, p := range peers {
		named := slices.Contains(names, p.name)
		switch _, err := exec.LookPath(p.program); {
		case len(names) > 0 && !named:
		case err == nil:
			chosen = append(chosen, p)
		case named:
			return nil, fmt.Errorf("%s is not installed: %w", p.title, err)
		default:
			log.Printf("%s is left out: %s is not on PATH", p.title, p.program)
		}
	}
	return chosen, nil
}

// An entry is a contender with one of its sets of settings.
type entry struct {
	*contender
	Tuned bool
}

func (e entry) String() string {
	if e.Tuned {
		return e.name + ", " + e.tuning
	}
	return e.name
}

func entries(w *workload, contenders []*contender) (all []entry) {
	for _, c := range contenders {
		if c.configs.Lookup(w.template()) == nil || c == baseline && w.baseline == "" {
			continue
		}
		all = append(all, entry{c, false})
		if c.tuning != "" && w.probe == nil {
			all = append(all, entry{c, true})
		}
	}
	return all
}
