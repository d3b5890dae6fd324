package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
)

//go:embed peers/layer.py
var layerScript string

// timeTorchLayers returns PyTorch's reply for each case. It runs before our side, since the largest model fits on a card only once.
func timeTorchLayers(ctx context.Context, deviceName string, cases []layerCase) map[layerCase]reply {
	if len(cases) == 0 {
		return nil
	}
	var compilers errgroup.Group
	compilers.SetLimit(runtime.NumCPU())
	for _, c := range cases {
		compilers.Go(func() error {
			command := torchLayerCommand(ctx, "compile", deviceName, c)
			command.Env = append(command.Environ(), "TORCHINDUCTOR_COMPILE_THREADS=1")
			return command.Run()
		})
	}
	_ = compilers.Wait() // a case that is not in the cache is compiled when it is timed, and any error shows then

	var stderr strings.Builder
	command := torchLayerCommand(ctx, "time", deviceName, cases...)
	command.Stderr = &stderr
	output, exit := command.Output()
	lines := json.NewDecoder(bytes.NewReader(output))
	replies := map[layerCase]reply{}
	for _, c := range cases {
		var r reply
		if lines.Decode(&r) != nil {
			r.Error = fmt.Sprintf("%s: %v: %s", interpreter(), exit, lastLine(stderr.String()))
		}
		replies[c] = r
	}
	return replies
}

func torchLayerCommand(ctx context.Context, action, deviceName string, cases ...layerCase) *exec.Cmd {
	args := []string{"-c", layerScript, action, deviceName}
	for _, c := range cases {
		args = append(args, fmt.Sprintf("%s,%d,%d,%d,%d,%d", c.pass, c.experts, c.topK, c.hidden, c.width, c.tokens))
	}
	return exec.CommandContext(ctx, interpreter(), args...)
}
