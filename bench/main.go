//go:build linux

// Command bench compares Millrace with the log collectors that are installed, verifies what
// each wrote, and prints a Markdown table. docs/performance.md describes the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/millrace-dev/millrace/test/interop/rig"
)

type options struct {
	lines, runs             int
	limit                   time.Duration
	only, peers, dir, write string
	servers, growth         bool
}

func main() {
	log.SetFlags(0)
	var o options
	flag.IntVar(&o.lines, "lines", 5_000_000, "how many lines each input has")
	flag.IntVar(&o.runs, "runs", 3, "how many runs to take the median of")
	flag.DurationVar(&o.limit, "cap", 5*time.Second, "how long a peer may go on after its first output; 0 is no limit")
	flag.StringVar(&o.only, "only", "", "the `workloads` to run, with commas between: "+strings.Join(workloadNames(), ", "))
	flag.StringVar(&o.peers, "peers", "", "the `peers` to run, with commas between, or none: "+strings.Join(peerNames(), ", ")+" (default all that are installed)")
	flag.StringVar(&o.dir, "dir", os.TempDir(), "a `folder` on the disk to measure")
	flag.StringVar(&o.write, "write", "", "a `page` whose results to replace, such as docs/performance.md")
	flag.BoolVar(&o.servers, "servers", false, "also run the workloads that install and start a server")
	flag.BoolVar(&o.growth, "growth", false, "also run Millrace on a tenth of each input")
	codec := flag.String("compress", "", "only compress standard input with this `codec`, as its baseline does")
	synced := flag.Bool("sync", false, "with -compress, also sync standard output")
	flag.Parse()

	var err error
	switch {
	case flag.NArg() > 0 || o.lines < 1 || o.runs < 1 || o.limit < 0:
		err = errors.New("-lines and -runs must be positive, -cap not negative, and only flags may be given")
	case *codec != "" && *synced:
		err = errors.Join(compress(*codec, &eagerFile{File: os.Stdout}, os.Stdin), os.Stdout.Sync())
	case *codec != "":
		err = compress(*codec, os.Stdout, os.Stdin)
	default:
		err = run(o)
	}
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(o options) error {
	chosen, err := chooseWorkloads(o.only, o.servers)
	if err != nil {
		return err
	}
	contenders, err := chooseContenders(o.peers)
	if err != nil {
		return err
	}
	if o.write != "" {
		if _, err := readPage(o.write); err != nil {
			return err
		}
	}
	if o.dir, err = filepath.Abs(o.dir); err != nil {
		return err
	}
	if o.dir, err = os.MkdirTemp(o.dir, "millrace-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(o.dir)
	go removeOnInterrupt(o.dir)

	millrace.program = filepath.Join(o.dir, "millrace")
	build := exec.Command("go", "build", "-o", millrace.program, "github.com/millrace-dev/millrace/cmd/millrace")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if _, err := rig.Output(build); err != nil {
		return err
	}

	var rows []string
	var failures []error
	for _, w := range chosen {
		o := w.sized(o)
		results, err := compare(w, contenders, o)
		tenth, tenthErr := runTenth(w, o)
		failures = append(failures, err, tenthErr)
		rows = append(rows, w.row(results, tenth, o))
	}
	setup := describeSetup(o.dir)
	fmt.Print(table(setup, rows))
	if err := errors.Join(failures...); err != nil || o.write == "" {
		return err
	}
	return writePage(o.write, setup, rows)
}

// removeOnInterrupt spares the user gigabytes of leftovers. The rig ends the processes.
func removeOnInterrupt(dir string) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	<-signals
	log.Fatal(errors.Join(errors.New("bench: interrupted"), os.RemoveAll(dir)))
}

// compare runs a workload. Contenders take turns, so that a slow spell of the machine falls on all.
// A peer's failure is only a result, while Millrace's is also an error.
func compare(w *workload, contenders []*contender, o options) (map[*contender]result, error) {
	j, err := newJob(w, o)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", w.name, err)
	}
	if j.server != nil {
		defer j.server.stop()
	}
	runs := map[entry][]result{}
	for range o.runs {
		for _, e := range entries(w, contenders) {
			if slices.ContainsFunc(runs[e], func(r result) bool { return r.err != nil }) {
				continue // One failure spoils all its runs.
			}
			r := j.try(e)
			runs[e] = append(runs[e], r)
			log.Printf("%-12s %-20s %s", w.name, e, r)
			if r.err != nil && e.contender == millrace {
				err = fmt.Errorf("%s: %w", w.name, r.err)
			}
		}
	}
	results := map[*contender]result{}
	for e, all := range runs {
		results[e.contender] = better(results[e.contender], median(all))
	}
	return results, err
}

// runTenth runs Millrace on a tenth of the input, which shows how its costs grow.
func runTenth(w *workload, o options) (result, error) {
	if !o.growth || w.probe != nil {
		return result{}, nil
	}
	o.lines, o.runs = max(1, o.lines/10), 1
	results, err := compare(w, []*contender{millrace}, o)
	return results[millrace], err
}

// pick splits a flag's list, and refuses names that are not known.
func pick(list string, known []string) ([]string, error) {
	names := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' })
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%q is not one of %s", name, strings.Join(known, ", "))
		}
	}
	return names, nil
}
