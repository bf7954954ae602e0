//go:build linux

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

// sendStream sends a file over one connection. The kernel copies it, which leaves the cores to the agent.
func sendStream(address, path string) error { return sendFile(address, path, func(net.Conn) {}) }

// sendAndReadAcks does not wait for one line's acknowledgement before it sends the next.
func sendAndReadAcks(address, path string) error {
	return sendFile(address, path, func(conn net.Conn) {
		_, _ = io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{conn}, make([]byte, 256<<10)) // The output is what is checked.
	})
}

func sendFile(address, path string, listen func(net.Conn)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	var listener sync.WaitGroup
	defer listener.Wait()
	listener.Go(func() { listen(conn) })
	_, err = io.Copy(conn, file)
	return errors.Join(err, conn.(*net.TCPConn).CloseWrite())
}

// sendRequests posts each line of a file, over four connections.
func sendRequests(address, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	bodies := bufio.NewReaderSize(file, 1<<20)
	var mu sync.Mutex
	var senders sync.WaitGroup
	errs := make([]error, 4)
	for i := range errs {
		senders.Go(func() {
			client := &http.Client{Transport: &http.Transport{WriteBufferSize: 64 << 10}}
			defer client.CloseIdleConnections()
			for errs[i] == nil {
				mu.Lock()
				body, err := bodies.ReadBytes('\n')
				mu.Unlock()
				if errors.Is(err, io.EOF) {
					return
				}
				errs[i] = errors.Join(err, post(client, "http://"+address+"/events", body))
			}
		})
	}
	senders.Wait()
	return errors.Join(errs...)
}

func post(client *http.Client, url string, body []byte) error {
	for ; ; time.Sleep(pollInterval) {
		response, err := client.Post(url, "application/json", bytes.NewReader(body))
		if err != nil {
			return err
		}
		reason, err := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode/100 == 2 {
			return err
		}
		if response.StatusCode != http.StatusServiceUnavailable {
			return fmt.Errorf("the agent answered %s: %s", response.Status, reason)
		}
	}
}
