package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
)

//go:embed peers/layer.py
var layerScript string

// timeTorchLayers returns PyTorch's reply for each case. It runs before our side, since the largest model fits on a card only once.
func timeTorchLayers(ctx context.Context, deviceName string, cases []layerCase) map[layerCase]reply {
	if len(cases) == 0 {
		return nil
	}
	args := []string{"-c", layerScript, deviceName}
	for _, c := range cases {
		args = append(args, fmt.Sprintf("%s,%d,%d,%d,%d,%d", c.pass, c.experts, c.topK, c.hidden, c.width, c.tokens))
	}
	var stderr strings.Builder
	command := exec.CommandContext(ctx, interpreter(), args...)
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
