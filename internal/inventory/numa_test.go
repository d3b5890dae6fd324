package inventory

import (
	"slices"
	"testing"
)

func TestRemoteNodes(t *testing.T) {
	// Two sockets of three nodes, of which node 1 has no memory. Node 8 is a GPU's.
	root := tree{
		nodeDir + "/online": "0-5,8", nodeDir + "/has_cpu": "0-5", nodeDir + "/has_memory": "0,2-5,8",
		nodeDir + "/node0/distance": "10 12 12 32 32 32 80", nodeDir + "/node4/distance": "32 32 32 12 10 12 80",
	}.write(t)
	for home, want := range map[int][]int{0: {2, 3}, 4: {3, 0}} {
		if got := RemoteNodes(root, home); !slices.Equal(got, want) {
			t.Errorf("from node %d: got %v, want %v", home, got, want)
		}
	}
	if got := RemoteNodes(t.TempDir(), 0); got != nil {
		t.Errorf("without NUMA: got %v", got)
	}
}

func TestOnHugePages(t *testing.T) {
	root := tree{"proc/self/smaps": "1000-9000 rw-p 00000000 00:00 0\nRss: 4096 kB\nAnonHugePages: 4096 kB\n" +
		"9000-f000 rw-p 00000000 00:00 0\nRss: 8192 kB\nAnonHugePages: 2048 kB\n"}.write(t)
	for address, want := range map[uintptr]bool{0x1000: true, 0x9000: false, 0xf000: false} {
		if OnHugePages(root, address) != want {
			t.Errorf("at %#x, want %v", address, want)
		}
	}
}
