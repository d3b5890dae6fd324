package rdma

import (
	"path/filepath"
	"slices"

	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/sysfs"
)

// NotGranted is the prefix of the reason that Granted gives for a port that this process may not use.
const NotGranted = "it was not granted"

// Granted splits the ports into those that this process may use, and the rest. In a pod, sysfs shows all of the host's devices
// and GIDs, but /dev/infiniband has only some, and only the GIDs of the pod's own interfaces work.
func Granted(root string, ports []Port, interfaces []inventory.Interface, inContainer bool) (own []Port, withheld []LeftOut) {
	files := deviceFiles(root)
	for _, p := range ports {
		if file := files[p.Device]; file != "" && !sysfs.Exists(root, "dev/infiniband", file) {
			withheld = append(withheld, LeftOut{p, NotGranted + ": /dev/infiniband has no " + file})
		} else if mine, usable := p.inThisNamespace(root, interfaces, inContainer); usable {
			own = append(own, mine)
		} else {
			withheld = append(withheld, LeftOut{p, NotGranted + ": its addresses are in another network namespace"})
		}
	}
	return own, withheld
}

// deviceFiles maps each RDMA device's name to its file in /dev/infiniband, such as uverbs3.
func deviceFiles(root string) map[string]string {
	dir := filepath.Join(root, "sys/class/infiniband_verbs")
	files := map[string]string{}
	for _, file := range sysfs.Entries(dir, "uverbs") {
		files[sysfs.Text(dir, file, "ibdev")] = file
	}
	return files
}

// inThisNamespace restricts a RoCE port to this network namespace. It drops the GIDs of other namespaces, and sets Netdev
// to the interface that has the remaining ones. usable is false if the port belongs wholly to another namespace.
// GIDs are matched to interfaces by address, since the interfaces of all pods have the same name.
func (p Port) inThisNamespace(root string, interfaces []inventory.Interface, inContainer bool) (_ Port, usable bool) {
	if p.LinkLayer != Ethernet || p.IWARP {
		return p, true
	}
	holderOf := func(g GID) int {
		return slices.IndexFunc(interfaces, func(i inventory.Interface) bool { return slices.Contains(i.Addresses, g.Address) })
	}
	isForeign := func(g GID) bool { return g.Address.IsGlobalUnicast() && holderOf(g) < 0 }
	first := slices.IndexFunc(p.GIDs, func(g GID) bool { return holderOf(g) >= 0 })
	switch {
	case first < 0 && p.Netdev == "":
		// No interface of this namespace has any of the port's addresses, and the port's own interface is not visible.
		namesAnInterface := slices.ContainsFunc(p.GIDs, func(g GID) bool { return g.Netdev != "" })
		return p, !namesAnInterface && !inContainer
	case first < 0:
		// An interface with the port's name is visible, but in a pod it may be another one with the same name as the host's.
		belongsToHost := inContainer && p.Active() && slices.ContainsFunc(p.GIDs, isForeign)
		return p, !belongsToHost
	}
	holder := interfaces[holderOf(p.GIDs[first])]
	if p.Netdev == "" || inContainer && !isOrUnderlies(root, p.Netdev, []string{holder.Name}) {
		p.Netdev = holder.Name
		p.MTU = holder.MTU
		p.DefaultRoute = isOrUnderlies(root, holder.Name, defaultRouted(root))
	}
	p.GIDs = slices.DeleteFunc(slices.Clone(p.GIDs), isForeign)
	return p, true
}
