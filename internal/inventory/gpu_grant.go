package inventory

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"ridgeline/internal/inventory/sysfs"
)

// A Grant is a limit on how many of the node's NVIDIA GPUs a process may use, set by the user, a scheduler or a container.
// The zero Grant is no limit.
type Grant struct {
	Count int
	// By names what set the limit, such as "Slurm" or "CUDA_VISIBLE_DEVICES".
	By string
}

// GPUGrant returns the narrowest limit that the user, a scheduler or a container has put on the node's NVIDIA GPUs.
// A limit that allows every GPU on the PCI bus is ignored. lookupEnv is os.LookupEnv, except in tests.
func GPUGrant(root string, lookupEnv func(string) (string, bool)) Grant {
	onBus, _ := GPUsOnBus(root)
	var grants []Grant
	if list, set := lookupEnv("CUDA_VISIBLE_DEVICES"); set {
		if list == "" {
			return Grant{0, "an empty CUDA_VISIBLE_DEVICES"}
		}
		grants = append(grants, Grant{countVisible(list, onBus), "CUDA_VISIBLE_DEVICES"})
	}
	if list, _ := lookupEnv("NVIDIA_VISIBLE_DEVICES"); !slices.Contains([]string{"", "all", "none", "void"}, list) {
		if count := countVisible(list, onBus); count > 0 {
			grants = append(grants, Grant{count, "the container"})
		}
	}
	if text, _ := lookupEnv("SLURM_GPUS_ON_NODE"); text != "" {
		if count, err := strconv.Atoi(text); err == nil {
			grants = append(grants, Grant{count, "Slurm"})
		}
	}
	grants = append(grants, deviceFileGrant(root, InContainer(root, lookupEnv)))

	var narrowest Grant
	for _, grant := range grants {
		limits := grant.By != "" && (onBus == 0 || grant.Count < onBus)
		if limits && (narrowest.By == "" || grant.Count < narrowest.Count) {
			narrowest = grant
		}
	}
	return narrowest
}

// countVisible counts a list of indices and UUIDs as CUDA does, which stops at the first entry that names no GPU.
func countVisible(list string, onBus int) (count int) {
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		index, err := strconv.Atoi(entry)
		isIndex := err == nil && index >= 0 && (onBus == 0 || index < onBus)
		if !isIndex && !strings.HasPrefix(entry, "GPU-") && !strings.HasPrefix(entry, "MIG-") {
			break
		}
		count++
	}
	return count
}

var gpuDeviceFile = regexp.MustCompile(`^nvidia\d+$`)

// deviceFileGrant finds a limit from the files /dev/nvidiaN: a device cgroup, such as Slurm's, forbids access to some,
// and a container has only the files of its own GPUs. No file is opened, since that would initialize the GPU.
func deviceFileGrant(root string, contained bool) Grant {
	allowed := 0
	forbidden := 0
	for _, name := range sysfs.Entries(filepath.Join(root, "dev"), "nvidia") {
		if !gpuDeviceFile.MatchString(name) {
			continue
		}
		err := unix.Access(filepath.Join(root, "dev", name), unix.R_OK|unix.W_OK)
		if errors.Is(err, syscall.EPERM) || errors.Is(err, syscall.EACCES) {
			forbidden++
		} else {
			allowed++
		}
	}
	// Only GPUs that are bound to the driver are counted. An unbound GPU also has no file, but that is a fault and not a limit.
	claimed := 0
	for _, gpu := range BusGPUs(root) {
		if gpu.Driver == "nvidia" {
			claimed++
		}
	}
	switch {
	case forbidden > 0:
		return Grant{allowed, "the job's device permissions"}
	case contained && allowed > 0 && allowed < claimed:
		return Grant{allowed, "the container"}
	}
	return Grant{}
}

// InContainer reports whether this process runs in a container. lookupEnv is os.LookupEnv, except in tests.
func InContainer(root string, lookupEnv func(string) (string, bool)) bool {
	isSet := func(name string) bool {
		_, set := lookupEnv(name)
		return set
	}
	variables := []string{
		"container", "NVIDIA_VISIBLE_DEVICES", "KUBERNETES_SERVICE_HOST",
		"ENROOT_PID", "SINGULARITY_CONTAINER", "APPTAINER_CONTAINER",
	}
	return slices.ContainsFunc(variables, isSet) || sysfs.Exists(root, ".dockerenv") || sysfs.Exists(root, "run/.containerenv")
}
