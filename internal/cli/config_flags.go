package cli

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/config"
	"github.com/millrace-dev/millrace/internal/config/origin"
	"github.com/millrace-dev/millrace/internal/properties"
)

// configFlags are the flags that choose an agent's configuration.
type configFlags struct {
	name                   string
	files, uris            []string
	user, password         string
	ensemble, basePath     string
	provider, authProvider string
}

func (f *configFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.name, "name", "n", "", "the `agent`, if the configuration has several")
	flags.StringArrayVarP(&f.files, "conf-file", "f", nil, "a configuration `file`; if repeated, later files win")
	flags.StringArrayVarP(&f.uris, "conf-uri", "u", nil, "an http, https, file or classpath `URI`, in place of -f; may be repeated")
	flags.StringVar(&f.user, "conf-user", "", "the `user` for basic authentication at a --conf-uri")
	flags.StringVar(&f.password, "conf-password", "", "that user's `password`")
	flags.StringVarP(&f.ensemble, "zkConnString", "z", "", "the ZooKeeper `servers` that hold the configuration, in place of -f")
	flags.StringVarP(&f.basePath, "zkBasePath", "p", "/flume", "the `node` under which each agent has its own")
	flags.StringVar(&f.provider, "conf-provider", "", "not supported")
	flags.StringVarP(&f.authProvider, "auth-provider", "a", "", "not supported")
	flags.Lookup("conf-provider").Hidden, flags.Lookup("auth-provider").Hidden = true, true
}

// origins returns where the configuration comes from, with Flume's precedence.
func (f *configFlags) origins(cmd *cobra.Command, process component.Process) ([]origin.Origin, error) {
	if err := applyDefaults(cmd, process); err != nil {
		return nil, err
	}
	if len(f.files) > 0 && (len(f.uris) > 0 || f.ensemble != "") {
		printLines(cmd.ErrOrStderr(), "warning: -f is ignored beside -u or -z, as in Flume; to combine a file with a URI, name it as -u file:PATH")
	}
	var origins []origin.Origin
	switch {
	case f.provider != "" || f.authProvider != "":
		return nil, errors.New("--conf-provider and --auth-provider name Java classes, which cannot be loaded; use --conf-uri, with --conf-user and --conf-password")
	case f.ensemble != "" && f.name == "":
		return nil, errors.New("--zkConnString needs --name, which is also the name of the agent's node")
	case f.ensemble != "":
		origins = append(origins, origin.ZooKeeper(f.ensemble, path.Join("/", f.basePath, f.name)))
	case len(f.uris) > 0:
		for _, text := range f.uris {
			next, err := f.parseURI(text, process)
			if err != nil {
				return nil, err
			}
			origins = append(origins, next)
		}
	case len(f.files) > 0:
		for _, file := range f.files {
			origins = append(origins, origin.File(file))
		}
	default:
		return nil, fmt.Errorf("no configuration is given; write %s -f FILE", cmd.CommandPath())
	}
	return origins, nil
}

func (f *configFlags) parseURI(text string, process component.Process) (origin.Origin, error) {
	uri, err := url.Parse(text)
	if err != nil {
		// The error would quote the URI, and so any password in it.
		return origin.Origin{}, errors.New("--conf-uri is not a valid URI; write it as https://host/path or file:PATH")
	}
	if f.user != "" {
		uri.User = url.UserPassword(f.user, f.password)
	}
	return origin.URI(uri, process)
}

// applyDefaults gives flags that were left out their values from flume.opts, where Flume
// lets a password be kept off the command line.
func applyDefaults(cmd *cobra.Command, process component.Process) error {
	name := "/etc/flume/flume.opts"
	data, err := os.ReadFile(name)
	if err != nil {
		var found bool
		if name, found = process.Resource("flume.opts"); !found {
			return nil
		}
		if data, err = os.ReadFile(name); err != nil {
			return err
		}
	}
	defaults, problems := properties.Parse(name, data)
	if len(problems) > 0 {
		return &config.Error{Problems: problems}
	}
	for _, option := range defaults {
		if flag := findFlag(cmd, strings.TrimLeft(option.Key, "-")); flag != nil && !flag.Changed {
			if err := flag.Value.Set(option.Value); err != nil {
				return fmt.Errorf("%s:%d: %s has a wrong value", name, option.Line, option.Key)
			}
		}
	}
	return nil
}

// reading is a configuration's text, with what loading it takes.
type reading struct {
	files   []config.File
	options config.Options
	// origins are closed, and only tell the default state folder.
	origins []origin.Origin
}

// read is for a command that does not run the agent. A static reading runs no program.
func (a *app) read(cmd *cobra.Command, flags *configFlags, static bool) (r reading, err error) {
	r.options = config.Options{Agent: flags.name, Registry: a.registry(), Static: static}
	if r.options.Process, err = a.prepare(cmd, static); err != nil {
		return r, err
	}
	if r.origins, err = flags.origins(cmd, r.options.Process); err != nil {
		return r, err
	}
	for _, from := range r.origins {
		defer from.Close()
	}
	r.files, err = origin.ReadAll(cmd.Context(), r.origins)
	return r, err
}

// load returns the agent that the flags choose, for a command that looks at it without
// running it. If the configuration has errors, it prints them.
func (a *app) load(cmd *cobra.Command, flags *configFlags) (*config.Config, error) {
	r, err := a.read(cmd, flags, true)
	if err != nil {
		return nil, err
	}
	loaded := config.Load(cmd.Context(), r.files, r.options)
	if err := loaded.Err(); err != nil {
		printLines(cmd.ErrOrStderr(), err.Error())
		return nil, errReported
	}
	return loaded, nil
}
