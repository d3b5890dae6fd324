package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/suite"
	"ridgeline/internal/worker"
)

func (in *invocation) doctorCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Say what is here, what is missing, and how to fix it",
		Long:  "Say what is here, what is missing, and how to fix it. It exits 3 only if something is present and broken.",
		Args:  cobra.NoArgs,
		RunE:  in.action(func(ctx context.Context, _ []string) error { return in.doctor(ctx, asJSON) }),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON document in place of the table")
	return command
}

func (in *invocation) doctor(ctx context.Context, asJSON bool) error {
	workers := new(cluster.Pool)
	defer workers.Close()
	descriptions, err := worker.Describe(ctx, workers, worker.Query{Targets: true, Sites: true})
	if err != nil {
		return err
	}
	description := descriptions[0]
	checks, err := checkNode(ctx, workers, description)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(checks, func(c suite.Check) bool { return c.Status == suite.CheckBroken }) {
		in.verdict = record.Incomplete
	}
	if asJSON {
		return json.NewEncoder(in.stdout).Encode(struct {
			Schema    int           `json:"schema"`
			Version   string        `json:"version"`
			Inventory []record.Node `json:"inventory"`
			Checks    []suite.Check `json:"checks"`
		}{Schema: record.Schema, Version: Version(), Inventory: []record.Node{description.Node}, Checks: checks})
	}
	fmt.Fprintf(in.stdout, "ridgeline %s on %s (%s/%s)\n\n",
		Version(), oneLine(description.Node.Host), description.Node.OS, description.Node.Arch)
	table := tabwriter.NewWriter(in.stdout, 0, 0, 2, ' ', 0)
	for _, c := range checks {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", c.Status, c.Device, c.Name, oneLine(c.Detail))
		if c.Remedy != "" {
			fmt.Fprintf(table, "\t\t\tfix: %s\n", oneLine(c.Remedy))
		}
	}
	return table.Flush()
}

// checkNode checks the node's devices and libraries, and then whatever the suites add.
func checkNode(ctx context.Context, workers *cluster.Pool, description worker.Description) ([]suite.Check, error) {
	var checks []suite.Check
	for _, target := range description.Targets {
		checks = append(checks, checkDevice(target)...)
	}
	for _, unusable := range description.Unusable {
		checks = append(checks, suite.FailedCheck(unusable.Device, "device", unusable.Why))
	}
	checks = append(checks, checkLibraries(ctx, description.Sites[0])...)
	for _, definition := range registry.Suites {
		if definition.CheckNode == nil {
			continue
		}
		suiteChecks, err := definition.CheckNode(ctx, workers)
		if err != nil {
			return nil, err
		}
		checks = append(checks, suiteChecks...)
	}
	return checks, nil
}

// checkLibraries says where each of the GPUs' libraries was found. A node without a GPU misses none.
func checkLibraries(ctx context.Context, site suite.Site) (checks []suite.Check) {
	for _, backend := range registry.Backends {
		for _, library := range backend.Libraries {
			path, err := worker.LibraryPath(ctx, site.Agent, library.Name)
			detail := "loads from " + path
			if library.Name == "NCCL" && site.NCCL != 0 {
				detail = site.NCCL.String() + " " + detail
			}
			if err == nil {
				checks = append(checks, suite.Check{Device: backend.Name, Name: library.Name, Status: suite.CheckOK, Detail: detail})
			} else if site.NoGPU == nil {
				checks = append(checks, suite.FailedCheck(backend.Name, library.Name, err))
			}
		}
	}
	return checks
}

func checkDevice(target suite.Target) []suite.Check {
	size := fmt.Sprintf("%d threads", target.Threads)
	if target.Class == device.ClassGPU {
		size = fmt.Sprintf("%s SMs, CUDA %s", target.Facts["sms"], target.Facts["cuda"])
	}
	detail := fmt.Sprintf("%s, %s, %s, %.1f of %.1f GB free",
		target.Model, target.Facts["isa"], size, float64(target.FreeBytes)/1e9, float64(target.MemoryBytes)/1e9)
	checks := []suite.Check{{Device: target.Name, Name: "device", Status: suite.CheckOK, Detail: detail}}
	for _, warning := range target.Warnings {
		checks = append(checks, suite.Check{Device: target.Name, Name: "device", Status: suite.CheckWarning, Detail: warning})
	}
	for _, definition := range registry.Suites {
		if definition.CheckDevice != nil {
			checks = append(checks, definition.CheckDevice(target)...)
		}
	}
	return checks
}
