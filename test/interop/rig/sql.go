package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// SQLPassword is that of the user "flume", who owns the database "logs" and has no other privilege.
const SQLPassword = "s3cr3t-密码"

// SQLServer is PostgreSQL, MariaDB or MySQL, in a folder of its own.
type SQLServer struct {
	*Server
	// URL is the JDBC URL of the database "logs".
	URL string
	// Client is a command line that runs the SQL of one more argument as an administrator, and
	// prints rows with tabs between their fields.
	Client []string

	name, dir string
	command   []string
}

// SQLOptions describe a server to start.
type SQLOptions struct {
	// Certificate and Key are PEM text, with which the server offers TLS.
	Certificate, Key []byte
}

// StartPostgreSQL starts a new server.
func StartPostgreSQL(options SQLOptions) (*SQLServer, error) {
	program, err := Debian("/usr/lib/postgresql/*/bin/postgres", "postgresql")
	if err != nil {
		return nil, err
	}
	s, port, err := newSQLServer("postgresql", options)
	if err != nil {
		return nil, err
	}
	bin, data := filepath.Dir(program), filepath.Join(s.dir, "data")
	s.command = []string{program, "-D", data, "-h", "127.0.0.1", "-p", port, "-k", s.dir, "-c", "timezone=Asia/Shanghai", "-c", "dynamic_shared_memory_type=mmap"}
	if options.Key != nil {
		s.command = append(s.command, "-c", "ssl=on", "-c", "ssl_cert_file="+s.dir+"/cert.pem", "-c", "ssl_key_file="+s.dir+"/key.pem")
	}
	client := func(database string) []string {
		return []string{bin + "/psql", "-XAtq", "-F", "\t", "-v", "ON_ERROR_STOP=1", "-h", s.dir, "-p", port, "-U", "admin", "-d", database, "-c"}
	}
	s.Client = client("postgres")
	err = s.install([]string{bin + "/initdb", "-N", "-D", data, "-U", "admin", "-E", "UTF8", "--locale=C", "--auth-local=trust", "--auth-host=scram-sha-256"},
		"CREATE USER flume PASSWORD '"+SQLPassword+"'", "CREATE DATABASE logs OWNER flume")
	s.Client = client("dbname=logs options='-c role=flume'")
	return s, err
}

// StartMariaDB starts a new server.
func StartMariaDB(options SQLOptions) (*SQLServer, error) {
	program, err := Debian("mariadbd", "mariadb-server-core", "mariadb-client-core")
	if err != nil {
		return nil, err
	}
	return startMySQL("mariadb", options, program, "mariadb",
		[]string{"mariadb-install-db", "--no-defaults", "--force", "--skip-test-db", "--auth-root-authentication-method=normal"})
}

// StartMySQL starts a new server of Oracle's, from conda-forge.
func StartMySQL(options SQLOptions) (*SQLServer, error) {
	program, err := Conda("mysqld", "mysql-server=8.4", "mysql-client=8.4")
	if err != nil {
		return nil, err
	}
	return startMySQL("mysql", options, program, filepath.Join(filepath.Dir(program), "mysql"),
		[]string{program, "--no-defaults", "--initialize-insecure"}, "--mysqlx=OFF")
}

func startMySQL(name string, options SQLOptions, program, clientProgram string, install []string, flags ...string) (*SQLServer, error) {
	s, port, err := newSQLServer(name, options)
	if err != nil {
		return nil, err
	}
	data, socket := "--datadir="+filepath.Join(s.dir, "data"), "--socket="+filepath.Join(s.dir, "socket")
	s.command = append([]string{
		program, "--no-defaults", "--user=root", data, socket, "--bind-address=127.0.0.1", "--port=" + port, "--skip-name-resolve", "--default-time-zone=+08:00",
	}, flags...)
	if options.Key != nil {
		s.command = append(s.command, "--ssl-cert="+s.dir+"/cert.pem", "--ssl-key="+s.dir+"/key.pem")
	}
	client := []string{clientProgram, "--no-defaults", "-NBr", "--default-character-set=utf8mb4", "--local-infile", socket, "-u", "root"}
	s.Client = slices.Concat(client, []string{"-e"})
	err = s.install(append(install, data),
		"CREATE DATABASE logs CHARACTER SET utf8mb4; CREATE USER flume@'127.0.0.1' IDENTIFIED BY '"+SQLPassword+"'; GRANT ALL ON logs.* TO flume@'127.0.0.1'")
	s.Client = slices.Concat(client, []string{"logs", "-e"})
	return s, err
}

func newSQLServer(name string, options SQLOptions) (s *SQLServer, port string, err error) {
	ports, err := FreePorts(1)
	if err != nil {
		return nil, "", err
	}
	s = &SQLServer{name: name, URL: fmt.Sprintf("jdbc:%s://127.0.0.1:%d/logs", name, ports[0])}
	if s.dir, err = os.MkdirTemp("", "rig-"+name+"-"); err != nil {
		return nil, "", err
	}
	err = errors.Join(os.WriteFile(s.dir+"/cert.pem", options.Certificate, 0o600), os.WriteFile(s.dir+"/key.pem", options.Key, 0o600))
	if err == nil && s.needsUser() {
		_, err = Output(exec.Command("chown", "-R", "nobody", s.dir))
	}
	return s, fmt.Sprint(ports[0]), err
}

// needsUser reports whether the server would refuse to run as the present user.
func (s *SQLServer) needsUser() bool { return s.name == "postgresql" && os.Geteuid() == 0 }

func (s *SQLServer) unprivileged(line []string) *exec.Cmd {
	if s.needsUser() {
		line = append([]string{"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"}, line...)
	}
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir = s.dir
	return cmd
}

func (s *SQLServer) install(command []string, statements ...string) error {
	_, err := Output(s.unprivileged(command))
	if err == nil {
		err = s.Resume()
	}
	for i := 0; err == nil && i < len(statements); i++ {
		_, err = s.Run(statements[i])
	}
	if err != nil {
		s.Remove()
	}
	return err
}

// Crash ends the server with no checkpoint. PostgreSQL's children are in process groups of
// their own, so it is told to end them.
func (s *SQLServer) Crash() {
	if s.name == "postgresql" && s.Process().Signal(syscall.SIGQUIT) == nil {
		<-s.Exited()
	}
	s.Stop()
}

// Resume starts the server again after Crash.
func (s *SQLServer) Resume() (err error) {
	ready := "ready for connections"
	if s.name == "postgresql" {
		ready = "ready to accept connections"
	}
	s.Server, err = Start(Program{Name: s.name, Cmd: s.unprivileged(s.command), Ready: func(server *Server) error {
		if err := Logged(ready)(server); err != nil {
			return err
		}
		_, err := s.Run("SELECT 1")
		return err
	}})
	return err
}

// Run runs SQL with the server's own client, and returns the rows.
func (s *SQLServer) Run(sql string) ([]string, error) {
	output, err := Output(exec.Command(s.Client[0], append(slices.Clip(s.Client[1:]), sql)...))
	if len(output) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(output), "\n"), "\n"), err
}

// Remove stops the server and deletes its data.
func (s *SQLServer) Remove() {
	if s.Server != nil {
		s.Crash()
	}
	_ = os.RemoveAll(s.dir) // it is a temporary folder
}
