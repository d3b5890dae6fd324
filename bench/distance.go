package main

import (
	"context"
	_ "embed"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance"
	"ridgeline/internal/worker"
)

//go:embed peers/distance.py
var transferScript string

func (s *score) compareDistance(ctx context.Context, workers *cluster.Pool, target suite.Target, only *regexp.Regexp) error {
	targets := []suite.Target{target}
	if target.Kind == device.CPU && target.Threads > 1 {
		surveys, err := worker.SurveyDevices(ctx, workers, worker.Selection{Devices: []string{device.CPU}, Threads: []int{1}})
		if err != nil {
			return err
		}
		targets = append(targets, surveys[0].Targets[0])
	}
	for _, t := range targets {
		plan, err := distance.NewPlan(distance.Request{Seed: 1}, []suite.Target{t})
		if err != nil {
			return err
		}
		for batch := plan.Next(nil); len(batch) > 0; batch = plan.Next(nil) {
			for _, planned := range batch {
				r, compared := distanceRow(planned.(distance.Case), t)
				if compared && only.MatchString(r.name) && ctx.Err() == nil {
					c, err := r.peer(match{ctx: ctx, workers: workers, device: t})
					s.count(r.name, c.line(r), c.ratio.Median < r.target, err)
					workers.ReleaseAll()
				}
			}
		}
	}
	workers.ReleaseAll()
	s.compareDistanceCommand(ctx, target, only)
	return nil
}

// distanceRow returns false for a case that has no peer.
func distanceRow(c distance.Case, t suite.Target) (row, bool) {
	if c.Memory == record.Pinned {
		return row{name: "distance " + c.Name, target: 0.97, peer: func(m match) (comparison, error) { return pytorchTransfer(m, c) }}, true
	}
	return row{name: fmt.Sprintf("distance %s ×%d", c.Name, c.Threads), target: 0.90, peer: func(m match) (comparison, error) {
		m.Case = c.ReadCase(t.Info, c.Name, c.Bytes)
		return likwidLoad(m)
	}}, t.Kind == device.CPU && c.Bytes > 0 && slices.Contains(record.Rungs, c.Name)
}

// pytorchTransfer takes our samples from the suite's own case, run again and again.
func pytorchTransfer(m match, c distance.Case) (compared comparison, err error) {
	ours := func(length time.Duration) (block measure.Series, err error) {
		for start := time.Now(); time.Since(start) < length; {
			records, err := c.Run(m.ctx, m.workers)
			if err := usable(records, err); err != nil {
				return block, err
			}
			block.Seconds = append(block.Seconds, records[0].Metrics[record.TimeUS]/1e6)
		}
		return block, nil
	}
	command := exec.CommandContext(m.ctx, interpreter(), "-c", transferScript, m.device.Name, c.Name, strconv.FormatInt(c.Bytes, 10))
	err = drive(command, nil, func(name string, peer measure.Sampler) error {
		series, err := measure.Alternate(ours, peer)
		if err == nil {
			record := record.Record{Metrics: map[string]float64{record.Bytes: float64(c.Bytes), record.TimeUS: 1e6 * measure.Median(series[0].Seconds)}}
			compared = comparison{record, measure.Median(series[1].Seconds), measure.Speedup(series[0], series[1]), name}
		}
		return err
	})
	return compared, err
}
