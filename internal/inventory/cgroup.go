package inventory

import (
	"math"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/inventory/sysfs"
)

// CPUQuota returns how many CPUs' worth of time this process's cgroups allow, if any of them sets a limit.
func CPUQuota(root string) (cpus float64, ok bool) {
	cpus = math.Inf(1)
	for _, dir := range cgroupDirs(root, "cpu") {
		quotaText, periodText, isV2 := strings.Cut(sysfs.Text(dir, "cpu.max"), " ")
		if !isV2 {
			quotaText = sysfs.Text(dir, "cpu.cfs_quota_us")
			periodText = sysfs.Text(dir, "cpu.cfs_period_us")
		}
		quota, _ := strconv.ParseInt(quotaText, 10, 64)
		period, _ := strconv.ParseInt(periodText, 10, 64)
		if quota > 0 && period > 0 {
			cpus = min(cpus, float64(quota)/float64(period))
			ok = true
		}
	}
	return cpus, ok
}

// cgroupDirs lists this process's cgroup and its visible ancestors, each of which may set a limit,
// in the controller's version 1 hierarchy and in the unified one.
func cgroupDirs(root, controller string) []string {
	var dirs []string
	for line := range strings.Lines(sysfs.Text(root, "proc/self/cgroup")) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) < 3 {
			continue
		}
		unified := parts[1] == ""
		if !unified && !hasOption(parts[1], controller) {
			continue
		}
		for _, m := range mounts(root) {
			isV2 := unified && m.fsType == "cgroup2"
			isV1 := !unified && m.fsType == "cgroup" && hasOption(m.options, controller)
			if isV1 || isV2 {
				dirs = append(dirs, m.cgroupAndAncestors(root, parts[2])...)
			}
		}
	}
	return dirs
}

func hasOption(list, option string) bool { return slices.Contains(strings.Split(list, ","), option) }

// A mount is a line of /proc/self/mountinfo. subtree is the directory of the file system that appears at the mount point.
type mount struct{ subtree, point, fsType, options string }

func mounts(root string) []mount {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\134`, `\`).Replace
	var all []mount
	for line := range strings.Lines(sysfs.Text(root, "proc/self/mountinfo")) {
		before, after, _ := strings.Cut(line, " - ")
		mountFields := strings.Fields(before)
		fsFields := strings.Fields(after)
		if len(mountFields) < 5 || len(fsFields) < 3 {
			continue
		}
		all = append(all, mount{
			subtree: unescape(mountFields[3]),
			point:   unescape(mountFields[4]),
			fsType:  fsFields[0],
			options: fsFields[2],
		})
	}
	return all
}

// cgroupAndAncestors lists the directories from a cgroup up to the mount point.
// A container's mount may name its cgroup differently from /proc, and then only the mount point is known.
func (m mount) cgroupAndAncestors(root, cgroup string) []string {
	top := filepath.Join(root, m.point)
	below, err := filepath.Rel(m.subtree, cgroup)
	if err != nil || !filepath.IsLocal(below) {
		return []string{top}
	}
	var dirs []string
	for ; below != "."; below = path.Dir(below) {
		dirs = append(dirs, filepath.Join(top, below))
	}
	return append(dirs, top)
}
