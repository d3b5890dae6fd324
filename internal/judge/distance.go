package judge

import "ridgeline/internal/result"

func describeDistance(r result.Record) string { return r.Case }

func (c *commandLine) distance(result.Record, *result.Manifest) {}

func distanceFindings(result.Run) []result.Finding { return nil }
