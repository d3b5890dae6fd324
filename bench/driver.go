package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"ridgeline/internal/measure"
)

// drive starts a peer's driver, which reads its input and prints its name as JSON. It then answers each line,
// a number of seconds, with the samples of a block of that length.
func drive(command *exec.Cmd, input [][]byte, use func(name string, peer measure.Sampler) error) error {
	var stderr strings.Builder
	command.Stderr = &stderr
	requests, err := command.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	for _, array := range input {
		if _, err = requests.Write(array); err != nil {
			break
		}
	}
	var name string
	replies := json.NewDecoder(bufio.NewReader(stdout))
	if err == nil {
		err = replies.Decode(&name)
	}
	if err == nil {
		err = use(name, func(length time.Duration) (block measure.Series, err error) {
			if _, err = fmt.Fprintln(requests, length.Seconds()); err == nil {
				err = replies.Decode(&block.Seconds)
			}
			return block, err
		})
	}
	requests.Close()
	if command.Wait() != nil {
		err = fmt.Errorf("%s: %s", filepath.Base(command.Path), lastLine(stderr.String()))
	}
	return err
}
