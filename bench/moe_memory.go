package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	moeresults "ridgeline/internal/suites/moe/results"
)

// moeMemory compares an MoE rank's peak resident memory with what it should need: its experts' buffers, one copy of its routed tokens
// in messages, and the process itself.
//
// It gives the experts' buffers a small capacity. By default they are sized for the worst routing, and an allowance of that size would
// hide any waste. The allowance for messages is computed here from the shape, and not taken from what the ranks report.
func moeMemory(b groupBench) (cost measure.Summary, meaning string, err error) {
	const (
		capacityFactor = 3    // an expert's buffer over its mean load
		processBytes   = 50e6 // the Go runtime and the binary
	)
	request := moeRequest(overTCP, moeTokens)
	request.Capacity = capacityFactor
	records, err := b.moeOnce(request)
	if err != nil {
		return cost, "", err
	}
	peak, err := peakOfChildren()
	// The same process also runs the dense all-to-all. Leave out its send and receive buffers, which are wholly resident.
	peak -= 2 * records[moeresults.AllToAll].Metrics[record.Bytes]
	routedBytes := float64(moeTokens * moeTopK * (moeRowBytes() + moeShape.OutputBytes()))
	cost.Median = peak / (capacityFactor*routedBytes + routedBytes + processBytes)
	return cost, fmt.Sprintf("a peak of %.0f MB beyond the baseline's buffers, over %.0f MB of outputs, %.0f MB of rows to stage and %.0f MB",
		peak/1e6, capacityFactor*routedBytes/1e6, routedBytes/1e6, processBytes/1e6), err
}

// peakOfChildren returns the highest peak resident memory, in bytes, among this process's children, which are the workers.
func peakOfChildren() (most float64, err error) {
	processes, _ := filepath.Glob("/proc/[0-9]*/status") // the pattern is valid
	for _, path := range processes {
		status, _ := os.ReadFile(path) // the process may have ended
		isChild := bytes.Contains(status, fmt.Appendf(nil, "\nPPid:\t%d\n", os.Getpid()))
		if isChild {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			peak, _ := peakBytes(pid) // 0 if the child has just ended
			most = max(most, peak)
		}
	}
	if most == 0 {
		return 0, errors.New("/proc does not give the ranks' peak memory")
	}
	return most, nil
}
