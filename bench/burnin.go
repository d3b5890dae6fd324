package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/node"
	"ridgeline/internal/node/sysfs"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
)

const (
	limitRow = "burn-in at limit"
	flatRow  = "burn-in host memory"
	// briefBurnIn is the shorter of the two that are compared.
	briefBurnIn = 4 * time.Second
)

func (s *score) compareBurnIn(ctx context.Context, _ *cluster.Pool, target suite.Target, only *regexp.Regexp) error {
	wantsLimit, wantsFlat := target.Kind == op.CUDA && only.MatchString(limitRow), only.MatchString(flatRow)
	if !wantsLimit && !wantsFlat || ctx.Err() != nil {
		return nil
	}
	long, err := burnIn(ctx, target.Name, 10*briefBurnIn)
	if wantsLimit {
		const least = 0.95
		m := long.gemm.Metrics
		share, read := m[result.AtLimitFraction]
		unmeasured := err
		if err == nil && !read {
			unmeasured = errors.New("NVML gave neither clock nor power")
		}
		s.count(limitRow, fmt.Sprintf("%-24s %.0f%% of the products' windows (target %.0f%%); %.0f of %.0f W, %.0f MHz, %.0f TFLOP/s",
			limitRow, 100*share, 100*least, m[result.PowerW], m[result.PowerLimitW], m[result.ClockMHz], m[result.GFLOPs]/1e3), share < least, unmeasured)
	}
	if wantsFlat {
		const most = 1.05
		var brief burnt
		if err == nil {
			brief, err = burnIn(ctx, target.Name, briefBurnIn)
		}
		growth := float64(long.peakBytes) / float64(brief.peakBytes)
		s.count(flatRow, fmt.Sprintf("%-24s %.0f MB over %v and %.0f MB over %v: %.3f times (target at most %.2f)",
			flatRow, float64(brief.peakBytes)/1e6, briefBurnIn, float64(long.peakBytes)/1e6, 10*briefBurnIn, growth, most), growth > most, err)
	}
	return nil
}

// burnt is a burn-in's GEMM record, and the sum of each of its processes' peak resident memory.
type burnt struct {
	gemm      result.Record
	peakBytes int64
}

func burnIn(ctx context.Context, device string, length time.Duration) (b burnt, err error) {
	folder, err := os.MkdirTemp("", "ridgeline-bench-")
	if err != nil {
		return b, err
	}
	defer os.RemoveAll(folder)
	self, _ := os.Executable()
	command := exec.CommandContext(ctx, self, asRidgeline, "run", "--suite", result.BurnIn, "--burn-in", length.String(), "--device", device, "--out", folder)
	var said bytes.Buffer
	command.Stderr = &said
	if b.peakBytes, err = runForPeak(command); err != nil {
		return b, fmt.Errorf("%w: %s", err, complaint(said.String()))
	}
	run, err := result.Open(folder)
	if i := slices.IndexFunc(run.Records, func(r result.Record) bool { return r.Case == result.BurnGEMM }); i >= 0 {
		b.gemm = run.Records[i]
	}
	return b, err
}

var unfinishedLine = regexp.MustCompile(`ridgeline: .* did not finish.*`)

// complaint passes over the heartbeats, and the report's path.
func complaint(stderr string) string {
	if line := unfinishedLine.FindString(stderr); line != "" {
		return line
	}
	return lastLine(stderr)
}

func runForPeak(command *exec.Cmd) (bytes int64, err error) {
	if err := command.Start(); err != nil {
		return 0, err
	}
	ended, peaks := make(chan error), map[int]int64{}
	go func() { ended <- command.Wait() }()
	for ticks := time.Tick(100 * time.Millisecond); ; {
		select {
		case err := <-ended:
			if err == nil && bytes == 0 {
				err = errors.New("/proc does not give the processes' memory")
			}
			return bytes, err
		case <-ticks:
			for _, pid := range append(node.Descendants("/", command.Process.Pid), command.Process.Pid) {
				kib, _ := sysfs.Field(sysfs.Text("/proc", strconv.Itoa(pid), "status"), "VmHWM:")
				rise := max(kib<<10-peaks[pid], 0)
				peaks[pid], bytes = peaks[pid]+rise, bytes+rise
			}
		}
	}
}
