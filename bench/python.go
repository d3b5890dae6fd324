package main

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"strconv"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
)

//go:embed peers/peer.py
var peerScript string

func pytorch(m match) (comparison, error) {
	return m.python(nil, "torch-triad", m.device.Name, strconv.FormatInt(m.Size, 10))
}

// fasterBLAS meets OpenBLAS and then BLIS, and keeps the comparison that is harder on us.
func fasterBLAS(m match) (comparison, error) {
	faster, err := vendor(m)
	if err != nil {
		return faster, err
	}
	slower, err := m.python(nil, "blis-gemm", string(m.DType), strconv.FormatInt(m.Size, 10), strconv.Itoa(m.Threads))
	if err != nil {
		return slower, err
	}
	if slower.ratio.Median < faster.ratio.Median {
		faster, slower = slower, faster
	}
	faster.peer += fmt.Sprintf("; %.3f over %s", slower.ratio.Median, slower.peer)
	return faster, nil
}

// scipy gets the very matrix that our kernel does.
func scipy(m match) (comparison, error) {
	matrix := m.PatternMatrix()
	return m.python([][]byte{device.Bytes(matrix.RowStart), device.Bytes(matrix.Columns), device.Bytes(matrix.Values)},
		"scipy-spmv", strconv.FormatInt(matrix.Rows, 10))
}

func interpreter() string { return cmp.Or(os.Getenv("PYTHON"), "python3") }

// python runs peer.py.
func (m match) python(input [][]byte, args ...string) (c comparison, err error) {
	command := exec.CommandContext(m.ctx, interpreter(), append([]string{"-c", peerScript}, args...)...)
	err = drive(command, input, func(name string, peer measure.Sampler) (err error) {
		c, err = m.alternate(name, peer, "")
		return err
	})
	return c, err
}
