package rdma

import (
	"cmp"
	"strings"

	"ridgeline/internal/node/sysfs"
)

// Refreshed is the port with the state that it has now. That of a device that has vanished is GONE.
func (p Port) Refreshed(root string) Port {
	_, state, _ := strings.Cut(sysfs.Text(p.dir(root), "state"), ": ")
	p.State = cmp.Or(state, "GONE")
	return p
}

// HasPeerMemory reports whether a driver lets a NIC reach a GPU's memory without dmabuf.
func HasPeerMemory(root string) bool {
	return len(sysfs.Entries(root+"/sys/kernel/mm/memory_peers", "")) > 0 || len(sysfs.Entries(root+"/sys/module/nvidia_peermem", "")) > 0
}
