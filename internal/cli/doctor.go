package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric"
	"ridgeline/internal/suites/roofline"
	"ridgeline/internal/worker"
)

// A check is one line of doctor's output.
type check struct {
	Device string `json:"device"`
	Name   string `json:"name"`
	// Status is ok, warning, missing or broken.
	Status string `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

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
	surveys, err := worker.SurveyDevices(ctx, workers, worker.Selection{})
	if err != nil {
		return err
	}
	survey := surveys[0]
	sites, _, err := worker.ListDevices(ctx, workers, true)
	if err != nil {
		return err
	}
	var checks []check
	for _, target := range survey.Targets {
		checks = append(checks, examine(target)...)
	}
	for _, unusable := range survey.Unusable {
		checks = append(checks, failedCheck(unusable.Device, "device", unusable.Why))
	}
	if site := sites[0]; site.NoNCCL != nil {
		checks = append(checks, failedCheck(device.CUDA, "NCCL", site.NoNCCL))
	} else if site.NoGPU == nil {
		checks = append(checks, check{Device: device.CUDA, Name: "NCCL", Status: "ok", Detail: site.NCCL.String() + " loads"})
	}
	ports, problems, err := fabric.Examine(ctx, workers)
	if err != nil {
		return err
	}
	checks = append(checks, examineFabric(ports, problems)...)
	for _, c := range checks {
		if c.Status == "broken" {
			in.verdict = record.Incomplete
		}
	}
	if asJSON {
		return json.NewEncoder(in.stdout).Encode(struct {
			Schema    int           `json:"schema"`
			Version   string        `json:"version"`
			Inventory []record.Node `json:"inventory"`
			Checks    []check       `json:"checks"`
		}{record.Schema, Version(), []record.Node{survey.Node}, checks})
	}
	fmt.Fprintf(in.stdout, "ridgeline %s on %s (%s/%s)\n\n", Version(), oneLine(survey.Node.Host), survey.Node.OS, survey.Node.Arch)
	table := tabwriter.NewWriter(in.stdout, 0, 0, 2, ' ', 0)
	for _, c := range checks {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", c.Status, c.Device, c.Name, oneLine(c.Detail))
		if c.Remedy != "" {
			fmt.Fprintf(table, "\t\t\tfix: %s\n", oneLine(c.Remedy))
		}
	}
	return table.Flush()
}

func examine(t suite.Target) []check {
	size := fmt.Sprintf("%d threads", t.Threads)
	if t.Kind == device.CUDA {
		size = fmt.Sprintf("%s SMs, CUDA %s", t.Facts["sms"], t.Facts["cuda"])
	}
	checks := []check{{Device: t.Name, Name: "device", Status: "ok", Detail: fmt.Sprintf("%s, %s, %s, %.1f of %.1f GB free",
		t.Model, t.Facts["isa"], size, float64(t.FreeBytes)/1e9, float64(t.MemoryBytes)/1e9)}}
	for _, warning := range t.Warnings {
		checks = append(checks, check{Device: t.Name, Name: "device", Status: "warning", Detail: warning})
	}
	for _, kernel := range roofline.KernelNames() {
		name := "vendor " + kernel
		if err := t.Supports(kernel, device.F32, device.Vendor); err == nil {
			checks = append(checks, check{Device: t.Name, Name: name, Status: "ok", Detail: "its library loads"})
		} else if !errors.As(err, new(*device.UnsupportedError)) {
			checks = append(checks, failedCheck(t.Name, name, err))
		}
	}
	return checks
}

func examineFabric(node record.Node, problems []record.Record) (checks []check) {
	const rdma = "rdma"
	if version := node.Facts["perftest"]; version != "" {
		checks = append(checks, check{Device: rdma, Name: "perftest", Status: "ok", Detail: "version " + version})
	}
	for _, port := range node.Devices {
		facts := port.Facts
		c := check{Device: port.Name, Name: "port", Status: "ok",
			Detail: human.Join(", ", port.Model, facts[record.FactRate], facts[record.FactPCI], facts[record.FactPCIe], facts[record.FactGPU])}
		if why := facts[record.FactLeftOut]; why != "" {
			c.Status, c.Detail = "warning", human.Join("; ", c.Detail, "not tested, since "+why)
		}
		checks = append(checks, c)
	}
	for _, r := range problems {
		c := check{Device: cmp.Or(r.At.Device, rdma), Name: "fabric", Status: "missing", Detail: r.Problem(), Remedy: r.Details[record.DetailRemedy]}
		if r.Details[record.DetailCause] == record.CausePart {
			c.Status = "broken"
		}
		checks = append(checks, c)
	}
	for _, caution := range node.Warnings {
		checks = append(checks, check{Device: rdma, Name: "fabric", Status: "warning", Detail: caution.Text, Remedy: caution.Remedy})
	}
	return checks
}

func failedCheck(deviceName, name string, err error) check {
	c := check{Device: deviceName, Name: name, Status: "broken", Detail: err.Error()}
	if absent, ok := errors.AsType[*device.UnavailableError](err); ok {
		c.Status, c.Remedy = "missing", absent.Remedy
		c.Detail = strings.TrimSuffix(c.Detail, "; "+absent.Remedy)
	}
	return c
}
