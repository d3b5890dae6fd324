package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"

	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/simulated"
	"ridgeline/internal/suites/fabric"
)

const fleetNodes, fleetRails = 1024, 8

// blameInAFleet takes simulated fleets through the real planner and judge.
func blameInAFleet(ctx context.Context) (line string, missed bool, err error) {
	const seeds, faults, leastNamed, mostRounds = 100, 20, 0.99, 12
	planted, named := map[simulated.Kind]int{}, map[simulated.Kind]int{}
	wronged, rounds, steps := 0, 0, 0
	for seed := range uint64(seeds) {
		fleet := simulated.Typical(fleetNodes, fleetRails, seed)
		fleet.Plant(faults)
		run, findings, err := fleet.Run(ctx, fabric.Request{})
		if err != nil {
			return "", false, err
		}
		for _, fault := range fleet.Faults {
			if planted[fault.Kind]++; slices.ContainsFunc(findings, fault.NamedBy) {
				named[fault.Kind]++
			}
		}
		r, s := simulated.Rounds(run)
		wronged, rounds, steps = wronged+len(fleet.Wronged(findings)), max(rounds, r), max(steps, s)
	}
	line = fmt.Sprintf("simulated, %d seeds of %d nodes × %d rails: %d healthy parts blamed (target 0); at most %d rounds (target %d), of %d steps in all",
		seeds, fleetNodes, fleetRails, wronged, rounds, mostRounds, steps)
	for _, kind := range simulated.Planted {
		line += fmt.Sprintf("\n%24s %s: %d of %d named", "", kind, named[kind], planted[kind])
		missed = missed || float64(named[kind]) < leastNamed*float64(planted[kind])
	}
	return line, missed || wronged > 0 || rounds > mostRounds, nil
}

func uniformlySlowFleet(ctx context.Context) (line string, missed bool, err error) {
	fleet := simulated.Typical(fleetNodes, fleetRails, 1)
	fleet.Share = 0.85
	_, findings, err := fleet.Run(ctx, fabric.Request{})
	failed := slices.ContainsFunc(findings, func(f record.Finding) bool { return f.Kind == judge.BelowCeiling && f.Level == record.Fail })
	wronged := len(fleet.Wronged(findings))
	return fmt.Sprintf("simulated, every link at %.2f of its ceiling: failed %v, %d parts blamed", fleet.Share, failed, wronged), !failed || wronged > 0, err
}

// millionCommand makes this program the coordinator of a simulated run of a million records, so that its memory can be read.
const millionCommand = "simulate-million"

func simulateMillion(folder string) error {
	fleet := simulated.Typical(fleetNodes, fleetRails, 1)
	fleet.Plant(20)
	request := fabric.Request{Tests: []string{"ib_write_bw"}, QPs: []int{1, 2, 4}}
	for size := int64(2); len(request.Sizes) < 14; size *= 2 {
		request.Sizes = append(request.Sizes, 4*size)
	}
	record.HoldMany()
	run, findings, err := fleet.Run(context.Background(), request)
	if err != nil {
		return err
	}
	directory := record.Directory(folder)
	journal, err := directory.Begin(*run.Manifest)
	if err != nil {
		return err
	}
	defer journal.Close()
	for step := range slices.Chunk(run.Records, fleetNodes*fleetRails/2) {
		err = errors.Join(err, journal.Append(step...))
	}
	for _, file := range render.Files(render.Input{Runs: []record.Run{run}, Findings: findings, Judge: registry.Judge(), Suites: registry.Views()}) {
		err = errors.Join(err, directory.Write(file.Name, file.Write))
	}
	return err
}

func aMillionRecords(ctx context.Context) (line string, missed bool, err error) {
	const mostSeconds, mostMiB = 10, 1024
	folder, err := os.MkdirTemp("", "ridgeline-bench-")
	if err != nil {
		return "", false, err
	}
	defer os.RemoveAll(folder)
	self, _ := os.Executable()
	simulation := exec.CommandContext(ctx, self, millionCommand, folder)
	if said, err := simulation.CombinedOutput(); err != nil {
		return "", false, fmt.Errorf("%w: %s", err, said)
	}
	var r reporting
	if err := r.time(ctx, folder); err != nil {
		return "", false, err
	}
	run, err := record.Open(folder)
	measuring := peakMiB(simulation)
	return fmt.Sprintf("simulated, %d records: the run peaks at %d MiB; `report` takes %.1f s (target %d) and %d MiB (target %d)",
		len(run.Records), measuring, r.seconds, mostSeconds, r.mebibytes, mostMiB), r.seconds > mostSeconds || max(measuring, r.mebibytes) > mostMiB, err
}

func peakMiB(command *exec.Cmd) int64 {
	peak := command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		return peak >> 20
	}
	return peak >> 10
}
