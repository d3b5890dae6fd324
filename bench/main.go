// Bench times each suite beside its peers, interleaved, and holds each ratio to its target.
//
//	go run ./bench [-device cpu|cuda:N] [-only REGEXP] [-seed N] [-shapes N] [-budget D] [-hosts A,B [-ssh-config F]]
//		[-fleets N] [-rails N] [-nodes N]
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
	"time"

	"ridgeline/internal/cli"
	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/worker"
)

func main() {
	log.SetFlags(0)
	var subcommand string
	if len(os.Args) > 1 {
		subcommand = os.Args[1]
	}
	switch subcommand {
	// A node tries its copy of the program with help, before it starts the agent.
	case cluster.WorkerCommand, cluster.AgentCommand, "help":
		os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr))
	case asRidgeline:
		os.Exit(cli.Main(os.Args[2:], os.Stdout, os.Stderr))
	case millionCommand:
		if err := simulateMillion(os.Args[2]); err != nil {
			log.Fatal(err)
		}
		return
	case castsCommand:
		if err := serveCasts(os.Args[2]); err != nil {
			log.Fatal(err)
		}
		return
	}
	nodes := rdmaNodes{budget: 5 * time.Minute}
	flag.StringVar(&nodes.hosts, "hosts", "", "two `nodes` that have perftest, for the rows of RDMA")
	flag.StringVar(&nodes.sshConfig, "ssh-config", "", "a `file` that says how to reach them")
	deviceName := flag.String("device", "", "cpu, cuda or cuda:N (default all)")
	only := regexp.MustCompile("")
	flag.Func("only", "run the rows whose name matches this `regexp`", func(text string) (err error) {
		only, err = regexp.Compile(text)
		return err
	})
	var shapes shapeOptions
	flag.Uint64Var(&shapes.seed, "seed", 1, "the seed from which shapes and fleets are drawn")
	flag.IntVar(&shapes.count, "shapes", minShapes, "how many shapes to draw for each type")
	flag.DurationVar(&shapes.budget, "budget", 50*time.Millisecond,
		"how long a GPU samples each side of a shape; also the time for all of verbs against perftest, by default 5m")
	var fleets blameOptions
	flag.IntVar(&fleets.seeds, "fleets", 100, "how many simulated fleets to run of each design, from -seed on")
	flag.IntVar(&fleets.rails, "rails", fleetRails, "their rails")
	flag.IntVar(&fleets.nodes, "nodes", 0, "run only those of 32, 128 or 1024 nodes (default all)")
	flag.Parse()
	flag.Visit(func(given *flag.Flag) {
		if given.Name == "budget" {
			nodes.budget = shapes.budget
		}
	})
	fleets.firstSeed = shapes.seed
	if fleets.seeds < 1 || fleets.rails < 1 {
		log.Print("-fleets and -rails must be at least 1")
		os.Exit(2)
	}
	if shapes.count < 1 || shapes.count > maxShapes {
		log.Printf("-shapes must be from 1 to %d", maxShapes)
		os.Exit(2)
	}
	verdict, err := compareAll(*deviceName, only, nodes, shapes, fleets)
	if err != nil {
		log.Print(err)
		verdict = record.Incomplete
	}
	os.Exit(int(verdict))
}

func compareAll(deviceName string, only *regexp.Regexp, nodes rdmaNodes, shapes shapeOptions, fleets blameOptions) (record.Verdict, error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	workers := new(cluster.Pool)
	defer workers.Close()
	workers.LogTo(os.Stderr)
	var selection worker.Selection
	if deviceName != "" {
		selection.Devices = []string{deviceName}
	}
	descriptions, err := worker.DescribeDevices(ctx, workers, selection)
	if err != nil {
		return 0, err
	}
	var s score
	compared := map[device.Class]bool{}
	for _, target := range descriptions[0].Targets {
		fmt.Printf("\n%s: %s, %s\n", target.Name, target.Model, target.Facts["isa"])
		s.compareKernels(ctx, workers, target, only)
		s.compareShapeSets(ctx, workers, target, only, shapes)
		if err := s.compareDrawnGroups(ctx, workers, target, only, shapes); err != nil {
			return 0, err
		}
		suites := []func(context.Context, *cluster.Pool, suite.Target, *regexp.Regexp) error{
			s.compareDistance,
			s.compareBurnIn,
			s.compareGrouped,
			s.compareLayer,
		}
		// These take every GPU at once.
		if !compared[target.Class] {
			compared[target.Class] = true
			suites = append(suites, s.compareCollectives, s.compareMoE)
		}
		for _, compare := range suites {
			workers.ReleaseAll()
			if err := compare(ctx, workers, target, only); err != nil {
				return 0, err
			}
		}
		workers.ReleaseAll()
	}
	if deviceName == "" || deviceName == device.CPU {
		fmt.Println()
		s.compareFabric(ctx, only, nodes, fleets)
		s.compareVerbs(ctx, only, nodes)
		s.compareAgents(ctx, only)
	}
	switch {
	case s.missed > 0:
		return record.Failed, nil
	case s.rows == 0:
		return 0, fmt.Errorf("no row matches %q", only)
	case s.unmeasured > 0:
		return record.Incomplete, nil
	}
	return record.Passed, context.Cause(ctx)
}

// A score counts the rows that were run, and those that missed their target or could not be measured.
type score struct{ rows, missed, unmeasured int }

// count adds a row to the score, and prints its line, or its error if it has one.
func (s *score) count(name, line string, missed bool, err error) {
	s.rows++
	switch {
	case err != nil:
		s.unmeasured++
		line = fmt.Sprintf("%-24s not measured: %v", name, err)
	case missed:
		s.missed++
		line += "  MISSED"
	}
	fmt.Println(line)
}

// storedSummary reads back a metric and its interval, as measure.Summary.Store wrote them.
func storedSummary(metrics map[string]float64, name string) measure.Summary {
	low, hasInterval := metrics[name+"_low"]
	return measure.Summary{Median: metrics[name], Low: low, High: metrics[name+"_high"], HasInterval: hasInterval}
}

func targetText(target float64) string {
	if target == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f", target)
}

func interval(s measure.Summary) string {
	if !s.HasInterval {
		return ""
	}
	return fmt.Sprintf("%.3f to %.3f", s.Low, s.High)
}
