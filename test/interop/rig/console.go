package rig

import (
	"bufio"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
)

// console talks to a server that reads a command from each line, with tabs between the
// words, and answers with a line of "ok" or "failed" and the output in Base64.
type console struct {
	mu       sync.Mutex
	commands io.Writer
	answers  *bufio.Reader
}

func (c *console) attach(cmd *exec.Cmd) (err error) {
	if c.commands, err = cmd.StdinPipe(); err != nil {
		return err
	}
	answers, err := cmd.StdoutPipe()
	c.answers = bufio.NewReader(answers)
	return err
}

func (c *console) do(server *Server, words []string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, sendErr := fmt.Fprintln(c.commands, strings.Join(words, "\t"))
	answer, receiveErr := c.answers.ReadString('\n')
	outcome, encoded, _ := strings.Cut(answer, " ")
	output, decodeErr := base64.StdEncoding.DecodeString(encoded)
	if outcome != "ok" {
		return "", fmt.Errorf("%s: %q failed: %w\n%s", server.name, words,
			errors.Join(sendErr, receiveErr, errors.New(string(output))), server.LogEnding())
	}
	return string(output), decodeErr
}
