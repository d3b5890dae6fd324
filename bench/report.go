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

// A reportCost is the cost of one `ridgeline report` of a simulated run.
type reportCost struct {
	records   int
	seconds   float64
	peakMiB   int64
	pageBytes int64
}

// timeReport runs `ridgeline report` on a folder, and measures all of it: reading, judging, the tables, the page and the exports.
// The caller fills in the number of records.
func timeReport(ctx context.Context, folder string) (reportCost, error) {
	self, _ := os.Executable()
	out := filepath.Join(folder, "again")
	command := exec.CommandContext(ctx, self, asRidgeline, "report", folder, "--out", out)
	started := time.Now()
	err := command.Run()
	if command.ProcessState.ExitCode() != int(record.Failed) {
		return reportCost{}, fmt.Errorf("report should have failed the planted faults: %v", err)
	}
	cost := reportCost{seconds: time.Since(started).Seconds(), peakMiB: peakMiB(command)}
	page, err := os.Stat(filepath.Join(out, "report.html"))
	if err != nil {
		return reportCost{}, err
	}
	cost.pageBytes = page.Size()
	return cost, nil
}

// timeClusterReport stores a simulated run of every suite on a cluster with faults, and measures its report.
func timeClusterReport(ctx context.Context, nodes int) (reportCost, error) {
	folder, err := os.MkdirTemp("", "ridgeline-bench-")
	if err != nil {
		return reportCost{}, err
	}
	defer os.RemoveAll(folder)
	links := fabric.Request{Tests: []string{"ib_write_bw"}, QPs: []int{1, 4}}
	for doublings := range 10 {
		links.Sizes = append(links.Sizes, 4096<<doublings)
	}
	records, err := simulated.FaultyCluster(nodes).Store(ctx, links, record.Directory(folder))
	if err != nil {
		return reportCost{}, err
	}
	cost, err := timeReport(ctx, folder)
	cost.records = records
	return cost, err
}

// reportWholeCluster times the report of every suite's records, where aMillionRecords has only the fabric's.
func reportWholeCluster(ctx context.Context) (line string, missed bool, err error) {
	const (
		minRecords   = 1_000_000
		maxPageBytes = 10e6
		maxGrowth    = 1.25
	)
	quarter, err := timeClusterReport(ctx, fleetNodes/4)
	if err != nil {
		return "", false, err
	}
	all, err := timeClusterReport(ctx, fleetNodes)
	if err != nil {
		return "", false, err
	}
	growth := all.seconds / float64(all.records) / (quarter.seconds / float64(quarter.records))
	line = fmt.Sprintf("simulated, %d nodes and %d records: %.1f s (target %d), %d MiB (target %d), a page of %.1f MB (target %.0f)\n"+
		"%24s a quarter of the nodes, with %d records, take %.1f s: a record costs %.2f times as much in the whole (target %.2f)",
		fleetNodes, all.records, all.seconds, maxReportSeconds, all.peakMiB, maxReportMiB, float64(all.pageBytes)/1e6, maxPageBytes/1e6,
		"", quarter.records, quarter.seconds, growth, maxGrowth)
	tooSlow := all.seconds > maxReportSeconds || growth > maxGrowth
	tooLarge := all.peakMiB > maxReportMiB || all.pageBytes > maxPageBytes
	return line, all.records < minRecords || tooSlow || tooLarge, nil
}
