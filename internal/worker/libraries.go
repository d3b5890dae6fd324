package worker

import (
	"context"
	"fmt"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
)

const getLibraryPath cluster.Method[string, string] = "describe.library"

// LibraryPath loads one of the GPU backend's libraries on the agent's node, and returns its file.
// Each gets a new worker, so one that crashes costs no other its answer.
func LibraryPath(ctx context.Context, agent *cluster.Agent, name string) (string, error) {
	defer agent.Release(name)
	return call(ctx, agent, name, getLibraryPath, name)
}

func serveLibraries(handlers cluster.Handlers, libraries []device.Library) {
	getLibraryPath.Handle(handlers, func(name string) (string, error) {
		for _, library := range libraries {
			if library.Name == name {
				return library.Path()
			}
		}
		return "", fmt.Errorf("no library is named %q", name)
	})
}
