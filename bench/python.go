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
	"ridgeline/internal/workload"
)

//go:embed peers/peer.py
var peerScript string

func pytorch(m kernelCase) (comparison, error) {
	return m.python(nil, "torch-triad", m.device.Name, strconv.FormatInt(m.Size, 10))
}

// fasterBLAS compares with OpenBLAS and then BLIS, and keeps the comparison that is harder on us.
func fasterBLAS(m kernelCase) (comparison, error) {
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

// scipy sends SciPy the same matrix that our kernel multiplies, as CSR's three arrays.
func scipy(m kernelCase) (comparison, error) {
	matrix := workload.GenerateMatrix(m.Spec())
	starts := matrix.RowStarts()
	columns := make([]int32, starts[m.Rows])
	values := make([]float64, starts[m.Rows])
	for row := range m.Rows {
		matrix.RowColumns(columns[starts[row]:starts[row+1]], row)
		matrix.RowValues(values[starts[row]:starts[row+1]], row)
	}
	input := [][]byte{device.Bytes(starts), device.Bytes(columns), device.Bytes(values)}
	return m.python(input, "scipy-spmv", strconv.FormatInt(m.Rows, 10))
}

func interpreter() string { return cmp.Or(os.Getenv("PYTHON"), "python3") }

// python compares our case with one of the peers of peer.py.
func (m kernelCase) python(input [][]byte, args ...string) (c comparison, err error) {
	command := exec.CommandContext(m.ctx, interpreter(), append([]string{"-c", peerScript}, args...)...)
	err = drive(command, input, func(name string, peer measure.Sampler) (err error) {
		c, err = m.alternate(name, peer, "")
		return err
	})
	return c, err
}
