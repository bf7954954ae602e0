//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/test/interop/rig"
)

// A database has the table log_lines, of an id and a body. As a source it is filled with the input.
type database struct {
	*rig.SQLServer
	isSource bool
}

func serveToPostgreSQL(*job) (server, error) {
	s, err := rig.StartPostgreSQL(rig.SQLOptions{})
	return database{SQLServer: s}, err
}

func serveToMariaDB(*job) (server, error) {
	s, err := rig.StartMariaDB(rig.SQLOptions{})
	return database{SQLServer: s}, err
}

func serveFromPostgreSQL(j *job) (server, error) {
	s, err := rig.StartPostgreSQL(rig.SQLOptions{})
	if err != nil {
		return nil, err
	}
	d := database{s, true}
	if err := errors.Join(d.create(), d.run(`\copy log_lines (body) FROM '`+j.Input+`'`), d.run("VACUUM ANALYZE log_lines")); err != nil {
		d.stop()
		return nil, err
	}
	return d, nil
}

func (d database) run(sql string) error {
	_, err := d.Run(sql)
	return err
}

func (d database) create() error {
	return d.run("DROP TABLE IF EXISTS log_lines; CREATE TABLE log_lines (id serial PRIMARY KEY, body text)")
}

// prepare gives the URL as Remote, and the server's client, quoted for a shell, as Place.
func (d database) prepare(t *trial) error {
	t.Remote, t.Place = d.URL+"?sslmode=disable&user=flume&password="+rig.SQLPassword, ""
	for _, word := range d.Client {
		t.Place += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	if d.isSource {
		return nil
	}
	return d.create()
}

func (d database) fetch(t *trial) error {
	if d.isSource {
		return nil
	}
	file, err := os.Create(filepath.Join(t.Out, onlyPartition))
	if err != nil {
		return err
	}
	defer file.Close()
	cmd := exec.Command(d.Client[0], append(slices.Clip(d.Client[1:]), "SELECT body FROM log_lines ORDER BY id")...)
	cmd.Stdout, cmd.Stderr = file, os.Stderr
	return cmd.Run()
}

func (d database) stop() { d.Remove() }

// asRow is the JSON that the source makes of a body. Access logs need only their quotes escaped.
func asRow(dst []byte, r *record) ([]byte, string) {
	line, partition := unchanged(nil, r)
	return fmt.Appendf(dst, `{"body":%q}`, line), partition
}

func asCSV(dst []byte, r *record) ([]byte, string) {
	return append(r.appendQuoted(append(dst, '"'), `""`), '"'), onlyPartition
}
