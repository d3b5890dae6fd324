package network

import (
	"fmt"
	"strings"
)

// GUID returns a port's InfiniBand GUID.
func GUID(p Port) uint64 { return 0x0c42a10300000000 + uint64(p.Node)<<8 + uint64(p.Rail) }

// TopologyConf describes the network as Slurm's topology.conf would. That lists hosts and not ports, so one switch in it stands for a
// leaf on every rail.
func (n *Network) TopologyConf(host func(node int) string) string {
	var text strings.Builder
	for leaf := range n.leavesPerRail() {
		var hosts []string
		for node := leaf * n.NodesPerLeaf; node < min((leaf+1)*n.NodesPerLeaf, n.Nodes); node++ {
			hosts = append(hosts, host(node))
		}
		fmt.Fprintf(&text, "SwitchName=su%d Nodes=%s\n", leaf, strings.Join(hosts, ","))
	}
	pods := 0
	for first := 0; first < n.leavesPerRail(); first += n.LeavesPerPod {
		fmt.Fprintf(&text, "SwitchName=pod%d Switches=su[%d-%d]\n", pods, first, min(first+n.LeavesPerPod, n.leavesPerRail())-1)
		pods++
	}
	fmt.Fprintf(&text, "SwitchName=core Switches=pod[0-%d]\n", pods-1)
	return text.String()
}

// IBNetDiscover describes the switches as ibnetdiscover would have before any uplink was lost. It shows the core as one switch.
func (n *Network) IBNetDiscover() string {
	const leafBase, spineBase, core = 0x1000000, 0x2000000, 0x3000000
	var text strings.Builder
	heading := func(guid int, name string) {
		fmt.Fprintf(&text, "\nSwitch\t64 \"S-%016x\"\t\t# \"MF0;%s:MQM9700/U1\" lid 1 lmc 0\n", guid, name)
	}
	link := func(port, guid int) { fmt.Fprintf(&text, "[%d]\t\"S-%016x\"[1]\t\t# \"\" lid 1 4xNDR\n", port, guid) }
	for first := 0; first < n.Nodes; first += n.NodesPerLeaf {
		for rail := range n.Rails {
			own := Port{first, rail}
			spines := spineBase + n.pod(own)*n.Uplinks()
			heading(leafBase+n.Leaf(own), fmt.Sprint("leaf", n.Leaf(own)))
			for node := first; node < min(first+n.NodesPerLeaf, n.Nodes); node++ {
				fmt.Fprintf(&text, "[%d]\t\"H-%016x\"[1](%[2]x) \t\t# \"localhost HCA-1\" lid 2 4xNDR\n", node-first+1, GUID(Port{node, rail}))
			}
			for spine := range n.Uplinks() {
				link(n.NodesPerLeaf+spine+1, spines+spine)
			}
			if first/n.NodesPerLeaf%n.LeavesPerPod > 0 {
				continue
			}
			for spine := range n.Uplinks() {
				heading(spines+spine, fmt.Sprintf("spine%d-%d", n.pod(own), spine))
				if n.RailOnly {
					link(1, core+rail)
				} else {
					link(1, core)
				}
			}
		}
	}
	return text.String()
}
