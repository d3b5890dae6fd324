package verbs

import (
	"errors"
	"fmt"
	"syscall"

	"ridgeline/internal/suites/fabric/ibv"
)

// A Cause says what a Fault is evidence of.
type Cause string

// The causes.
const (
	// Setup is a problem of the node's software or limits, and no evidence against the link.
	Setup Cause = "setup"
	// DeadPath says that the peer did not answer, and Corrupt that data arrived changed.
	DeadPath Cause = "dead path"
	Corrupt  Cause = "corrupt"
	// Peer says only that the other end failed. Its own fault has the cause.
	Peer Cause = "peer"
)

// A Fault is why an end gave no reading.
type Fault struct {
	Cause           Cause
	Problem, Remedy string
}

// MemlockRemedy raises the limit on locked memory.
const MemlockRemedy = "Set memlock to unlimited in limits.conf, and LimitMEMLOCK=infinity for sshd or slurmd."

const (
	installRemedy = "Install rdma-core 28 or later: libibverbs1 and ibverbs-providers on Debian and Ubuntu, libibverbs on RHEL."
	logRemedy     = "Read the node's kernel log, and the run's logs/workers.log."
	pathRemedy    = "Check the cables and switch ports between the two, and that routes, MTU, VLAN and partition agree along the path."
)

func newFault(cause Cause, remedy, format string, args ...any) *Fault {
	return &Fault{Cause: cause, Problem: fmt.Sprintf(format, args...), Remedy: remedy}
}

func openFault(err error) *Fault {
	switch {
	case errors.Is(err, ibv.ErrLibrary):
		return newFault(Setup, installRemedy, "%v", err)
	case errors.Is(err, ibv.ErrNotListed):
		return newFault(Setup, "Install the NIC's provider (ibverbs-providers, or its maker's), and give a container /dev/infiniband.",
			"it cannot be opened: %v", err)
	}
	return newFault(Setup, "Let this user read and write /dev/infiniband/uverbs*, and give a container or a job that device.",
		"it cannot be opened: %v", err)
}

// resourceFault explains a failure to make something that pins memory.
func resourceFault(what string, err error) *Fault {
	remedy := logRemedy
	switch {
	case errors.Is(err, ibv.ErrLibrary):
		remedy = installRemedy
	case errors.Is(err, syscall.ENOMEM), errors.Is(err, syscall.EPERM):
		remedy = MemlockRemedy
	}
	return newFault(Setup, remedy, "it could not %s: %v", what, err)
}

// connectFault explains a failure to connect. RoCE finds the peer's MAC address then, so a dead path can show here.
func connectFault(err error) *Fault {
	if errors.Is(err, syscall.ETIMEDOUT) || errors.Is(err, syscall.EHOSTUNREACH) {
		return newFault(DeadPath, pathRemedy, "the peer's address does not answer: %v", err)
	}
	return newFault(Setup, "Check the GID index and the partition key on both ports, and that this port has a route to the peer's address.",
		"it could not connect: %v", err)
}

func completionFault(c ibv.Completion) *Fault {
	cause, remedy := Setup, logRemedy
	switch c.Status {
	case ibv.RetriesExceeded, ibv.ResponseTimeout:
		cause, remedy = DeadPath, pathRemedy
	case ibv.LocalProtectionError, ibv.RemoteAccessError, ibv.RemoteOperationError:
		remedy = "A NIC could not reach its registered memory. For a GPU's, check PCIe ACS, the IOMMU and the peer-memory module on both nodes."
	case ibv.Flushed:
		// The queue pair failed on a request of the peer's, so the peer has the real error.
		cause = Peer
	}
	return newFault(cause, remedy, "a request failed with %v, vendor error %#x", c.Status, c.VendorError)
}

func gpuFault(err error) *Fault {
	return newFault(Setup, "Check with nvidia-smi that the GPU is visible to this user, and has free memory.",
		"it could not use the GPU's memory: %v", err)
}
