package fabric

import (
	"cmp"
	"context"

	"ridgeline/internal/cluster"
	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// doctorChecks takes this node through preflight, and returns its ports and its problems as lines for `doctor`.
func doctorChecks(ctx context.Context, workers *cluster.Pool) ([]suite.Check, error) {
	node, problems, err := PreflightNode(ctx, workers)
	if err != nil {
		return nil, err
	}
	const wholeNode = "rdma"
	var checks []suite.Check
	if version := node.Facts["perftest"]; version != "" {
		checks = append(checks, suite.Check{Device: wholeNode, Name: "perftest", Status: suite.CheckOK, Detail: "version " + version})
	}
	for _, port := range node.Devices {
		facts := port.Facts
		detail := human.Join(", ", port.Model, facts[record.FactRate], facts[record.FactPCI], facts[record.FactPCIe], facts[record.FactGPU])
		check := suite.Check{Device: port.Name, Name: "port", Status: suite.CheckOK, Detail: detail}
		if why := facts[record.FactLeftOut]; why != "" {
			check.Status = suite.CheckWarning
			check.Detail = human.Join("; ", detail, "not tested, since "+why)
		}
		checks = append(checks, check)
	}
	for _, problem := range problems {
		check := suite.Check{
			Device: cmp.Or(problem.At.Device, wholeNode),
			Name:   "fabric",
			Status: suite.CheckMissing,
			Detail: problem.Problem(),
			Remedy: problem.Details[record.DetailRemedy],
		}
		if problem.Details[record.DetailCause] == record.CausePart {
			check.Status = suite.CheckBroken
		}
		checks = append(checks, check)
	}
	for _, warning := range node.Warnings {
		checks = append(checks, suite.Check{
			Device: wholeNode,
			Name:   "fabric",
			Status: suite.CheckWarning,
			Detail: warning.Text,
			Remedy: warning.Remedy,
		})
	}
	return checks, nil
}
