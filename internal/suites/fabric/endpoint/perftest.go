package endpoint

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ridgeline/internal/format/perftest"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
)

// Tools says where perftest and its libraries are.
type Tools struct {
	// InstallDir may be "". ROCmDir is "" where it is to be detected.
	InstallDir, ROCmDir string
}

// find returns the path of one of perftest's tools. It looks in <install_dir>/perftest/bin, then on the PATH.
func (t Tools) find(tool string) (string, error) {
	if !slices.Contains(perftest.BandwidthTools, tool) && !slices.Contains(perftest.LatencyTools, tool) {
		return "", fmt.Errorf("%q is not one of perftest's tools", tool)
	}
	if t.InstallDir != "" {
		if path, err := exec.LookPath(filepath.Join(t.InstallDir, "perftest", "bin", tool)); err == nil {
			return path, nil
		}
	}
	return exec.LookPath(tool)
}

func (t Tools) rocm() string { return rdma.ROCmDir("/", t.ROCmDir) }

// scatterToCQE must be 0 for a GPU's memory. Otherwise libmlx5 has the CPU copy a small message there, and crashes.
const scatterToCQE = "MLX5_SCATTER_TO_CQE"

// environment returns the tools' variables. They see every GPU, numbered in PCI order as the map of ports to GPUs has them.
func (t Tools) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains([]string{"HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}, name)
	})
	if rocm := t.rocm(); rocm != "" {
		env = append(env, "LD_LIBRARY_PATH="+strings.TrimSuffix(filepath.Join(rocm, "lib")+":"+os.Getenv("LD_LIBRARY_PATH"), ":"))
	}
	return append(env, "CUDA_DEVICE_ORDER=PCI_BUS_ID")
}

// run runs an end's perftest command.
func (t Tools) run(ctx context.Context, end End) Result {
	raiseMemlock()
	command := *end.Perftest
	command.Port = end.Port
	command.Server = end.Server
	path, err := t.find(command.Tool)
	if err != nil {
		return Result{Failure: err.Error()}
	}
	env := t.environment()
	if command.GPU.Kind == perftest.CUDA {
		env = append(env, scatterToCQE+"=0")
	}
	return execute(ctx, env, end.CPUs, path, command.Args()...)
}

// listenPerftest starts a server, and waits until the kernel lists its TCP port as listening. It cannot find that out by connecting,
// since the server accepts only one connection.
func listenPerftest(request Request, end End) (*running, Listener) {
	if end.Port == 0 || inventory.Listening("/", end.Port) {
		return failedToStart(end, Result{Failure: "its port is taken", PortTaken: true}), Listener{Port: end.Port}
	}
	server := start(end, request.Tools.run)
	overdue := time.After(request.Deadline)
	for pause := 2 * time.Millisecond; ; pause = min(pause*3/2, 50*time.Millisecond) {
		select {
		case <-server.done:
			return server, Listener{Port: end.Port}
		case <-overdue:
			server.stop(errTimedOut)
			return server, Listener{Port: end.Port}
		case <-time.After(pause):
			if inventory.Listening("/", end.Port) {
				return server, Listener{Ready: true, Port: end.Port}
			}
		}
	}
}

// claimPorts finds a free TCP port for each perftest server that was given none, since perftest cannot choose one and report it. Each
// port is held until all are found, so that they differ.
func claimPorts(ends []End) []int {
	ports := make([]int, len(ends))
	for i, end := range ends {
		ports[i] = end.Port
		if end.Port != 0 || end.Perftest == nil {
			continue
		}
		if held, err := net.Listen("tcp", ":0"); err == nil {
			defer held.Close()
			ports[i] = held.Addr().(*net.TCPAddr).Port
		}
	}
	return ports
}
