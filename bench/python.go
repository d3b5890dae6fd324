package main

import (
	"bufio"
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"ridgeline/internal/measure"
	"ridgeline/internal/op"
)

//go:embed peers/peer.py
var peerScript string

func pytorch(m match) (comparison, error) {
	return m.python(nil, "torch-triad", m.device.Name, strconv.FormatInt(m.Size, 10))
}

// scipy gets the very matrix that our kernel does.
func scipy(m match) (comparison, error) {
	matrix := m.PatternMatrix()
	return m.python([][]byte{op.Bytes(matrix.RowStart), op.Bytes(matrix.Columns), op.Bytes(matrix.Values)},
		"scipy-spmv", strconv.FormatInt(matrix.Rows, 10))
}

// python runs peer.py, in the interpreter that PYTHON names or else in python3.
func (m match) python(input [][]byte, args ...string) (comparison, error) {
	command := exec.CommandContext(m.ctx, cmp.Or(os.Getenv("PYTHON"), "python3"), append([]string{"-c", peerScript}, args...)...)
	var complaints strings.Builder
	command.Stderr = &complaints
	requests, err := command.StdinPipe()
	if err != nil {
		return comparison{}, err
	}
	stdout, err := command.StdoutPipe()
	if err != nil {
		return comparison{}, err
	}
	if err := command.Start(); err != nil {
		return comparison{}, err
	}
	replies := json.NewDecoder(bufio.NewReader(stdout))
	converse := func() (comparison, error) {
		for _, array := range input {
			if _, err := requests.Write(array); err != nil {
				return comparison{}, err
			}
		}
		var name string
		if err := replies.Decode(&name); err != nil {
			return comparison{}, err
		}
		return m.alternate(name, func(length time.Duration) (block measure.Series, err error) {
			if _, err = fmt.Fprintln(requests, length.Seconds()); err == nil {
				err = replies.Decode(&block.Seconds)
			}
			return block, err
		}, "")
	}
	c, err := converse()
	requests.Close()
	if command.Wait() != nil {
		said := strings.TrimSpace(complaints.String())
		err = fmt.Errorf("python: %s", said[strings.LastIndex(said, "\n")+1:])
	}
	return c, err
}
