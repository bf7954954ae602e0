//go:build linux

package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"text/template"
	"time"

	"github.com/millrace-dev/millrace/test/interop/rig"
)

const (
	// patience is how long an agent may show no progress before it has failed.
	patience = 40 * time.Second
	// ampleStop lets Millrace deliver and sync all that it holds.
	ampleStop = 2 * time.Minute
)

// A job is a workload with what all its trials share.
type job struct {
	*workload
	options
	// Input is the file to read or send.
	Input  string
	server server
	// digests has what a contender must write, and under nil what most must.
	digests map[*contender]*digest
}

func newJob(w *workload, o options) (j *job, err error) {
	j = &job{workload: w, options: o, digests: map[*contender]*digest{}}
	if w.probe != nil {
		return j, nil
	}
	if j.Input, err = cmp.Or(w.input, accessLog).generate(o.dir, o.lines); err != nil {
		return nil, err
	}
	if w.serve != nil {
		j.server, err = w.serve(j)
	}
	return j, err
}

func (j *job) expected(c *contender) *digest {
	want := j.wantOf[c]
	if want == nil {
		c, want = nil, j.want
	}
	if want == nil {
		want = unchanged
	}
	if j.digests[c] == nil {
		j.digests[c] = expect(j.lines, want, j.alsoIn...)
		j.digests[c].blank = j.blank
	}
	return j.digests[c]
}

// A trial is one run of one entry. Templates see its exported fields.
type trial struct {
	*job
	entry
	// In is the folder of files to follow, Out that for output, and State that for all else.
	In, Out, State   string
	Port, SecondPort int
	// Self is this program.
	Self string
	// Remote and Place are a server's address, and the folder or topic on it.
	Remote, Place string

	// wanted is nil if the events are only counted.
	wanted    *digest
	started   time.Time
	processes []*process
}

func (j *job) try(e entry) result {
	dir := filepath.Join(j.dir, "trial")
	t := &trial{job: j, entry: e, In: dir + "/in", Out: dir + "/out"}
	defer os.RemoveAll(dir)
	defer func() {
		for _, p := range t.processes {
			p.Stop()
		}
	}()
	if err := t.prepare(); err != nil {
		return result{err: err}
	}
	measure := j.probe
	if measure == nil {
		measure = measureThroughput
	}
	r, err := measure(t)
	if err != nil {
		for _, p := range t.processes {
			err = fmt.Errorf("%w\n%s", err, p.LogEnding())
		}
		return result{err: err}
	}
	return r
}

func (t *trial) prepare() error {
	ports, err := rig.FreePorts(2)
	if err != nil {
		return err
	}
	t.Port, t.SecondPort = ports[0], ports[1]
	t.Self, err = os.Executable()
	err = errors.Join(err, os.MkdirAll(t.In, 0o755), os.Mkdir(t.Out, 0o755))
	if t.linesPerFile > 0 {
		err = errors.Join(err, t.spread())
	} else if t.Input != "" {
		t.In = filepath.Dir(t.Input)
	}
	if t.server != nil {
		err = errors.Join(err, t.server.prepare(t))
	}
	// What an earlier trial left unsynced must not slow this one.
	syscall.Sync()
	return err
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

func (t *trial) address() string { return loopback(t.Port) }

// launch starts the agent and, if there is a template for one, the agent that sends to it.
func (t *trial) launch() error {
	if filler := t.configs.Lookup(t.template() + " filler"); filler != nil {
		if err := t.fill(filler); err != nil {
			return err
		}
	}
	if err := t.spawn(t.configs.Lookup(t.template()), ampleStop); err != nil {
		return err
	}
	sender := t.configs.Lookup(t.template() + " sender")
	if sender == nil {
		return nil
	}
	if err := t.awaitListening(); err != nil {
		return err
	}
	return t.spawn(sender, ampleStop)
}

// fill runs an agent without a sink until its channel holds all the input. That is not measured.
func (t *trial) fill(config *template.Template) error {
	// Since nothing is delivered it ends at its stop timeout, which must outlast the filling.
	const slowestLine = 2 * time.Microsecond
	if err := t.spawn(config, 5*time.Second+time.Duration(t.lines)*slowestLine); err != nil {
		return err
	}
	<-t.processes[0].Exited()
	t.processes[0].Stop()
	t.processes, t.started = nil, time.Time{}
	return os.Rename(t.State, filepath.Join(filepath.Dir(t.Out), "filled"))
}

// Lines is the number of lines in the input.
func (t *trial) Lines() int { return t.lines }

// Apps are the applications that the records name.
func (*trial) Apps() []string { return apps }

// Include writes a template to a file and returns its path, for configurations of several files.
func (t *trial) Include(name string) (string, error) {
	var text bytes.Buffer
	if err := t.configs.ExecuteTemplate(&text, name, t); err != nil {
		return "", err
	}
	if filepath.Ext(name) == "" {
		name += ".conf"
	}
	path := filepath.Join(t.State, name)
	return path, os.WriteFile(path, text.Bytes(), 0o644)
}

// Folder makes a folder for output and returns its path, for agents that do not make their own.
func (t *trial) Folder(name string) (string, error) {
	path := filepath.Join(t.Out, name)
	return path, os.MkdirAll(path, 0o755)
}

// A sink is what a template needs to define one of several.
type sink struct {
	Name, Folder string
	Tuned        bool
}

// Sink makes a folder for output, and describes a sink that writes to it.
func (t *trial) Sink(name, folder string) (sink, error) {
	path, err := t.Folder(folder)
	return sink{name, path, t.Tuned}, err
}

func (t *trial) spawn(config *template.Template, stopTimeout time.Duration) error {
	t.State = filepath.Join(filepath.Dir(t.Out), fmt.Sprint("state-", len(t.processes)))
	if err := os.Mkdir(t.State, 0o755); err != nil {
		return err
	}
	path, err := t.Include(config.Name())
	if err != nil {
		return err
	}
	cmd := exec.Command(t.program, t.args(path, t.State)...)
	if own, ok := t.server.(flumeServer); ok && t.contender == flume {
		if cmd, err = own.flume(path, t.State); err != nil {
			return err
		}
	}
	if t.oneCore {
		cmd = exec.Command("taskset", append([]string{"-c", "0"}, cmd.Args...)...)
	}
	cmd.Dir = t.State
	if t.contender == millrace {
		cmd.Args = append(cmd.Args, "--stop-timeout", stopTimeout.String(), fmt.Sprint("--once=", t.once))
	}
	if own, ok := t.server.(adapter); ok {
		own.adapt(t, cmd)
	}
	if t.started.IsZero() {
		t.started = time.Now()
	}
	running, err := rig.Start(rig.Program{Name: t.contender.name, Cmd: cmd})
	if err == nil {
		t.processes = append(t.processes, &process{Server: running, cmd: cmd})
	}
	return err
}

// await polls until done, and keeps track of peak memory meanwhile.
func (t *trial) await(what string, interval time.Duration, done func() bool) error {
	for began := time.Now(); ; time.Sleep(interval) {
		ended := slices.IndexFunc(t.processes, (*process).ended)
		for _, p := range t.processes {
			p.peak = max(p.peak, p.memory("VmHWM"))
		}
		switch {
		case done():
			return nil
		case ended >= 0:
			return fmt.Errorf("the agent ended (%v) before %s", t.processes[ended].cmd.ProcessState, what)
		case time.Since(began) > patience:
			return fmt.Errorf("%v passed without %s", patience, what)
		}
	}
}

func (t *trial) awaitListening() error {
	return t.await("listening", time.Millisecond, func() bool {
		if t.udp {
			_, err := bufferUse(t.Port)
			return err == nil
		}
		return rig.Listening(t.address())(nil) == nil
	})
}

// written returns the size of the output.
func (t *trial) written() (size int64) {
	// A file that is renamed meanwhile is counted the next time.
	_ = filepath.WalkDir(t.Out, func(_ string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() && filepath.Ext(file.Name()) != ".crc" {
			if info, err := file.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

func (t *trial) cpu() (total time.Duration) {
	for _, p := range t.processes {
		total += p.cpu()
	}
	return total
}
