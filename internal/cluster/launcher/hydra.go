package launcher

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
)

// hydraControl is a pseudo-variable that Getenv resolves to the address of the job's mpiexec. Hydra, MPICH's launcher, exports
// no job id, but the command line of its proxy on every node has that address. Asking over PMI instead would use up the
// connection of a later MPI program.
const hydraControl = "the control port of Hydra"

var (
	controlPort = regexp.MustCompile("hydra_pmi_proxy\x00--control-port\x00([^\x00]+)")
	parentLine  = regexp.MustCompile(`\nPPid:\s+(\d+)`)
)

// Getenv is the Env of this process: os.Getenv, and hydraControl from the command lines of its ancestors.
func Getenv(name string) string {
	if name != hydraControl {
		return os.Getenv(name)
	}
	for pid := os.Getppid(); pid > 1; {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // without /proc there is no answer
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if port := controlPort.FindSubmatch(line); port != nil {
			return string(port[1])
		}
		pid = 0
		if parent := parentLine.FindSubmatch(status); parent != nil {
			pid, _ = strconv.Atoi(string(parent[1]))
		}
	}
	return ""
}
