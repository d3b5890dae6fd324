// Bench times our tuned kernels beside their peers, interleaved, and holds each ratio to its target.
//
//	go run ./bench [-device cpu|cuda:N] [-only REGEXP]
//
// It exits 1 if a row misses its target, and 3 if one could not be measured.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"

	"ridgeline/internal/cluster"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/worker"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) == 2 && os.Args[1] == cluster.WorkerCommand {
		log.Fatal(worker.Main())
	}
	device := flag.String("device", "", "cpu, cuda or cuda:N (default all)")
	only := regexp.MustCompile("")
	flag.Func("only", "run the rows whose name matches this `regexp`", func(text string) (err error) {
		only, err = regexp.Compile(text)
		return err
	})
	flag.Parse()
	verdict, err := compareAll(*device, only)
	if err != nil {
		log.Print(err)
		verdict = result.Incomplete
	}
	os.Exit(int(verdict))
}

func compareAll(device string, only *regexp.Regexp) (result.Verdict, error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	workers := new(cluster.Pool)
	defer workers.Close()
	workers.LogTo(os.Stderr)
	var selection worker.Selection
	if device != "" {
		selection.Devices = []string{device}
	}
	surveys, err := worker.Take(ctx, workers, selection)
	if err != nil {
		return 0, err
	}
	var missed, unmeasured, rows int
	for _, target := range surveys[0].Targets {
		fmt.Printf("\n%s: %s, %s\n%-24s %12s %12s %6s %-14s %6s  %s\n", target.Name, target.Model, target.Facts["isa"],
			"", "ours", "peer", "ratio", "95% interval", "target", "peer")
		for _, r := range map[string][]row{op.CPU: cpuRows, op.CUDA: gpuRows}[target.Kind] {
			if !only.MatchString(r.name) || ctx.Err() != nil {
				continue
			}
			rows++
			c, err := r.measure(ctx, workers, target)
			if err != nil {
				unmeasured++
				fmt.Printf("%-24s not measured: %v\n", r.name, err)
				workers.ReleaseAll()
				continue
			}
			fmt.Println(c.line(r))
			if c.ratio.Median < r.target {
				missed++
			}
		}
		workers.ReleaseAll()
	}
	switch {
	case missed > 0:
		return result.Failed, nil
	case rows == 0:
		return 0, fmt.Errorf("no row matches %q", only)
	case unmeasured > 0:
		return result.Incomplete, nil
	}
	return result.Passed, context.Cause(ctx)
}
