package judge

import "ridgeline/internal/result"

func describeBurnIn(r result.Record) string { return r.Case }

func (c *commandLine) burnIn(result.Record, *result.Manifest) {}

func burnInFindings(result.Run) []result.Finding { return nil }
