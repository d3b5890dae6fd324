package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"ridgeline/internal/record"
	"ridgeline/internal/simulated"
	"ridgeline/internal/suites/fabric"
)

// A reporting is the cost of one `ridgeline report` of a simulated run.
type reporting struct {
	records         int
	seconds         float64
	mebibytes, page int64
}

// time runs the command, and measures all of it: reading, judging, the tables, the page and the exports.
func (r *reporting) time(ctx context.Context, folder string) error {
	self, _ := os.Executable()
	out := filepath.Join(folder, "again")
	command := exec.CommandContext(ctx, self, asRidgeline, "report", folder, "--out", out)
	started := time.Now()
	err := command.Run()
	if command.ProcessState.ExitCode() != int(record.Failed) {
		return fmt.Errorf("report should have failed the planted faults: %v", err)
	}
	r.seconds = time.Since(started).Seconds()
	r.mebibytes = peakMiB(command)
	page, err := os.Stat(filepath.Join(out, "report.html"))
	if err == nil {
		r.page = page.Size()
	}
	return err
}

func reportOn(ctx context.Context, nodes int) (r reporting, err error) {
	folder, err := os.MkdirTemp("", "ridgeline-bench-")
	if err != nil {
		return r, err
	}
	defer os.RemoveAll(folder)
	links := fabric.Request{Tests: []string{"ib_write_bw"}, QPs: []int{1, 4}}
	for size := int64(1 << 12); len(links.Sizes) < 10; size *= 2 {
		links.Sizes = append(links.Sizes, size)
	}
	record.HoldMany() // a child's peak is never less than its parent's memory
	if r.records, err = simulated.Troubled(nodes).Store(ctx, links, record.Directory(folder)); err != nil {
		return r, err
	}
	err = r.time(ctx, folder)
	return r, err
}

// reportWholeCluster times the report of every suite's records, where aMillionRecords has only the fabric's.
func reportWholeCluster(ctx context.Context) (line string, missed bool, err error) {
	const (
		minRecords = 1_000_000
		maxSeconds = 20
		maxMiB     = 1024
		maxPage    = 10e6
		maxGrowth  = 1.25
	)
	quarter, err := reportOn(ctx, fleetNodes/4)
	if err != nil {
		return "", false, err
	}
	all, err := reportOn(ctx, fleetNodes)
	if err != nil {
		return "", false, err
	}
	growth := all.seconds / float64(all.records) / (quarter.seconds / float64(quarter.records))
	line = fmt.Sprintf("simulated, %d nodes and %d records: %.1f s (target %d), %d MiB (target %d), a page of %.1f MB (target %.0f)\n"+
		"%24s a quarter of the nodes, with %d records, take %.1f s: a record costs %.2f times as much in the whole (target %.2f)",
		fleetNodes, all.records, all.seconds, maxSeconds, all.mebibytes, maxMiB, float64(all.page)/1e6, maxPage/1e6,
		"", quarter.records, quarter.seconds, growth, maxGrowth)
	tooSlow := all.seconds > maxSeconds || growth > maxGrowth
	tooLarge := all.mebibytes > maxMiB || all.page > maxPage
	return line, all.records < minRecords || tooSlow || tooLarge, nil
}
