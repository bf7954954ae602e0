// Package hadoopconf reads core-site.xml and hdfs-site.xml as Hadoop's client does, with
// includes, final properties and variables.
package hadoopconf

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/component"
)

// Conf holds the properties of the site files. The zero value has none.
type Conf struct {
	// Dirs are the folders that were searched, and Files the site files that were found.
	Dirs, Files []string

	site    string
	values  map[string]string
	final   map[string]bool
	process component.Process
}

// Load reads each site file from the first folder that has it: the one given with
// --conf or --classpath, then $HADOOP_CONF_DIR, then that of $HADOOP_HOME. A file may be absent.
func Load(process component.Process) (*Conf, error) {
	return load(process, searchPath(process, nil), "hdfs-site.xml")
}

// LoadFor is Load for a system on top of Hadoop, such as "hbase". It reads hbase-site.xml in
// place of hdfs-site.xml, and looks in $HBASE_CONF_DIR and $HBASE_HOME before Hadoop's folders.
func LoadFor(process component.Process, system string) (*Conf, error) {
	var dirs []string
	if dir := os.Getenv(strings.ToUpper(system) + "_CONF_DIR"); dir != "" {
		dirs = append(dirs, dir)
	}
	if home := os.Getenv(strings.ToUpper(system) + "_HOME"); home != "" {
		dirs = append(dirs, filepath.Join(home, "conf"))
	}
	if dirs == nil {
		dirs = []string{"/etc/" + system + "/conf"}
	}
	return load(process, searchPath(process, dirs), system+"-site.xml")
}

func load(process component.Process, dirs []string, site string) (*Conf, error) {
	c := &Conf{Dirs: dirs, site: site, values: map[string]string{}, final: map[string]bool{}, process: process}
	for _, name := range []string{"core-site.xml", site} {
		for _, dir := range c.Dirs {
			path := filepath.Join(dir, name)
			if _, err := os.Stat(path); os.IsNotExist(err) {
				continue
			}
			if err := (&parser{conf: c}).readFile(path); err != nil {
				return nil, err
			}
			c.Files = append(c.Files, path)
			break
		}
	}
	return c, nil
}

func searchPath(process component.Process, own []string) []string {
	var dirs []string
	if dir := os.Getenv("HADOOP_CONF_DIR"); dir != "" {
		dirs = append(dirs, dir)
	}
	if home := cmp.Or(os.Getenv("HADOOP_HOME"), os.Getenv("HADOOP_PREFIX")); home != "" {
		dirs = append(dirs, filepath.Join(home, "etc", "hadoop"), filepath.Join(home, "conf"))
	}
	if dirs == nil {
		dirs = []string{"/etc/hadoop/conf"} // Where packaged distributions keep them.
	}
	dirs = slices.Concat(process.ClassPath, own, dirs)
	if process.ConfDir != "" {
		dirs = append([]string{process.ConfDir}, dirs...)
	}
	return dirs
}

func (c *Conf) set(key, value string, final bool) {
	if key == "fs.default.name" {
		key = "fs.defaultFS"
	}
	if c.final[key] {
		return
	}
	c.values[key], c.final[key] = value, final
}

// Get returns a property, trimmed and with its variables replaced, or "" if it is unset.
func (c *Conf) Get(key string) string {
	return strings.TrimSpace(c.expand(c.values[key]))
}

// List returns the items of a comma-separated property.
func (c *Conf) List(key string) []string {
	var items []string
	for item := range strings.SplitSeq(c.Get(key), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Bool returns a property that is true or false, or fallback if it is unset.
func (c *Conf) Bool(key string, fallback bool) (bool, error) {
	switch value := c.Get(key); strings.ToLower(value) {
	case "":
		return fallback, nil
	case "true":
		return true, nil
	case "false":
		return false, nil
	default:
		return false, fmt.Errorf("%s is %q %s; write true or false", key, value, c.Origin())
	}
}

// Origin says where the properties came from, for the end of a message: "in a and b".
func (c *Conf) Origin() string {
	if len(c.Files) == 0 {
		return "(found no core-site.xml or " + cmp.Or(c.site, "hdfs-site.xml") + " in " + strings.Join(c.Dirs, ", ") + ")"
	}
	return "in " + strings.Join(c.Files, " and ")
}
