package judge

import "ridgeline/internal/result"

func describeMoE(r result.Record) string { return r.Case }

func (c *commandLine) moe(result.Record, *result.Manifest) {}

func moeFindings(result.Run) []result.Finding { return nil }
