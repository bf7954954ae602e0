package rig

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// The releases that the rig runs.
const (
	OpenSearchVersion    = "3.5.0"
	ElasticsearchVersion = "8.15.3"
)

// SearchOptions describe a node of OpenSearch or Elasticsearch.
type SearchOptions struct {
	// Settings are further lines of its YAML file.
	Settings []string
	// Files are put in its configuration folder.
	Files map[string]string
	// JVM are further options for the JVM, such as FullSpeed.
	JVM []string
}

// Search is a cluster of one node, on loopback.
type Search struct {
	*Server
	// Address is that of HTTP, and Transport that of the port between nodes.
	Address, Transport string
	// URL and Client serve Do. Change them if the node has TLS or users.
	URL    string
	Client *http.Client

	dir, name string
	env       []string
}

// NewOpenSearch installs conda-forge's OpenSearch. Restart starts it.
func NewOpenSearch(options SearchOptions) (*Search, error) {
	program, err := Conda("opensearch", "opensearch="+OpenSearchVersion)
	if err != nil {
		return nil, err
	}
	options.JVM = append(options.JVM, "-javaagent:agent/opensearch-agent.jar")
	return newSearch("opensearch", options, func(s *Search) error {
		// The JVM's libraries lie all over the environment.
		env := filepath.Join(s.dir, "env")
		if err := linkOrCopy(filepath.Dir(filepath.Dir(program)), env); err != nil {
			return err
		}
		s.env = append(s.env, "OPENSEARCH_JAVA_HOME="+filepath.Join(env, "lib", "jvm"))
		if err := os.Rename(filepath.Join(env, "libexec", "opensearch"), s.path("home")); err != nil {
			return err
		}
		// The other modules double the time that it takes to start.
		modules, err := os.ReadDir(s.path("home", "modules"))
		for _, module := range modules {
			if module.Name() != "transport-netty4" {
				err = errors.Join(err, os.RemoveAll(s.path("home", "modules", module.Name())))
			}
		}
		return err
	})
}

// NewElasticsearch installs the distribution that Elastic publishes on Maven Central for
// testing, which has users and TLS, but no front page, API keys or data streams. Restart starts it.
func NewElasticsearch(options SearchOptions) (*Search, error) {
	unpacked, err := Cached("maven", []string{"elasticsearch", ElasticsearchVersion}, func(dir string) error {
		_, err := Output(exec.Command("mvn", "-B", "-q", "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:unpack",
			"-Dartifact=org.elasticsearch.distribution.integ-test-zip:elasticsearch:"+ElasticsearchVersion+":zip",
			"-DoutputDirectory="+dir, "-Dproject.basedir="+dir, "-Dmdep.markersDirectory="+dir, "-DmarkersDirectory="+dir))
		return err
	})
	if err != nil {
		return nil, err
	}
	java, err := exec.LookPath("java")
	if err == nil {
		java, err = filepath.EvalSymlinks(java)
	}
	if err != nil {
		return nil, err
	}
	return newSearch("elasticsearch", options, func(s *Search) error {
		s.env = append(s.env, "ES_JAVA_HOME="+filepath.Dir(filepath.Dir(java)))
		return linkOrCopy(filepath.Join(unpacked, "elasticsearch-"+ElasticsearchVersion), s.path("home"))
	})
}

// linkOrCopy puts a tree where any user can read it: the servers do not run as root.
func linkOrCopy(from, to string) error {
	if exec.Command("cp", "-al", from, to).Run() == nil {
		return nil
	}
	_, err := Output(exec.Command("cp", "-aT", "--remove-destination", from, to))
	return err
}

func newSearch(name string, options SearchOptions, install func(*Search) error) (*Search, error) {
	ports, err := FreePorts(2)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "rig-"+name+"-")
	if err != nil {
		return nil, err
	}
	s := &Search{dir: dir, name: name, Client: http.DefaultClient,
		Address: fmt.Sprint("127.0.0.1:", ports[0]), Transport: fmt.Sprint("127.0.0.1:", ports[1])}
	s.URL = "http://" + s.Address
	for _, prefix := range []string{"OPENSEARCH", "ES"} {
		s.env = append(s.env, prefix+"_PATH_CONF="+s.path("config"), prefix+"_TMPDIR="+s.path("tmp"))
	}
	err = install(s)
	for _, folder := range []string{".", "config", "data", "tmp", "home/logs", "home/plugins"} {
		err = errors.Join(err, os.MkdirAll(s.path(folder), 0o755), os.Chmod(s.path(folder), 0o777))
	}
	write := func(file string, lines ...string) {
		err = errors.Join(err, os.WriteFile(s.path("config", file), []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	}
	write(name+".yml", append([]string{
		"discovery.type: single-node", "network.host: 127.0.0.1", "path.data: " + s.path("data"),
		fmt.Sprint("http.port: ", ports[0]), fmt.Sprint("transport.port: ", ports[1]),
		"cluster.routing.allocation.disk.threshold_enabled: false",
	}, options.Settings...)...)
	write("jvm.options", slices.Concat(smallJVM, []string{"-Xms512m", "-XX:-AlwaysPreTouch", "-Djava.io.tmpdir=" + s.path("tmp")}, options.JVM)...)
	write("log4j2.properties", "appender.c.type = Console", "appender.c.name = console", "appender.c.layout.type = PatternLayout",
		"appender.c.layout.pattern = %p %c{1}: %m%n", "rootLogger.level = warn", "rootLogger.appenderRef.c.ref = console")
	for file, text := range options.Files {
		write(file, text)
	}
	if err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *Search) path(names ...string) string {
	return filepath.Join(append([]string{s.dir}, names...)...)
}

// Restart kills the node if it runs, and starts it with the same data and addresses.
func (s *Search) Restart() error {
	if s.Server != nil {
		s.Server.Stop()
	}
	line := []string{"bash", s.path("home", "bin", s.name)}
	if os.Geteuid() == 0 {
		line = append([]string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}, line...)
	}
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), s.env...)
	server, err := Start(Program{Name: s.name, Cmd: cmd, Ready: func(*Server) error {
		_, err := s.Do(http.MethodGet, "/_cluster/health?wait_for_status=yellow", "")
		return err
	}})
	if err == nil {
		s.Server = server
	}
	return err
}

// Do calls the node's API, and fails unless the status is 2xx.
func (s *Search) Do(method, path, body string) ([]byte, error) {
	request, err := http.NewRequest(method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.Client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, bytes.TrimSpace(answer))
	}
	return answer, err
}

// Each passes on what every document of some indexes has at a path, in gjson's syntax.
func (s *Search) Each(indexes, path string, yield func(value string)) error {
	if _, err := s.Do(http.MethodPost, "/"+indexes+"/_refresh", ""); err != nil {
		return err
	}
	page, err := s.Do(http.MethodPost, "/"+indexes+"/_search?scroll=5m&size=10000&sort=_doc", "")
	for err == nil {
		hits := gjson.GetBytes(page, "hits.hits").Array()
		scroll := `{"scroll_id":` + gjson.GetBytes(page, "_scroll_id").Raw
		for _, hit := range hits {
			yield(hit.Get("_source").Get(path).String())
		}
		if len(hits) == 0 {
			return nil
		}
		page, err = s.Do(http.MethodPost, "/_search/scroll", scroll+`,"scroll":"5m"}`)
	}
	return err
}

// Count returns how many documents some indexes hold.
func (s *Search) Count(indexes string) (int64, error) {
	_, _ = s.Do(http.MethodPost, "/"+indexes+"/_refresh", "") // The count has the same error.
	answer, err := s.Do(http.MethodGet, "/"+indexes+"/_count", "")
	return gjson.GetBytes(answer, "count").Int(), err
}

// Stop ends the node and removes its files.
func (s *Search) Stop() {
	if s.Server != nil {
		s.Server.Stop()
	}
	_ = os.RemoveAll(s.dir)
}
