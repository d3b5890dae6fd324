package main

import (
	"context"
	"regexp"

	"ridgeline/internal/cluster"
	"ridgeline/internal/suite"
)

func (s *score) compareBurnIn(context.Context, *cluster.Pool, suite.Target, *regexp.Regexp) error {
	return nil
}
