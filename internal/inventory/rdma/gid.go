package rdma

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/inventory/sysfs"
)

// A GID is a used slot of a port's address table.
type GID struct {
	Index   int        `json:"index"`
	Address netip.Addr `json:"address,omitzero"` // an IPv4 address is held as one, not mapped into IPv6
	Type    string     `json:"type,omitempty"`   // "RoCE v2" or "IB/RoCE v1"
	Netdev  string     `json:"netdev,omitempty"`
}

// AutoGID is the GID index that asks ChooseGID to pick one. ChooseGID also returns it for a port that needs no GID.
const AutoGID = -1

const (
	roceV2  = "RoCE v2"
	anyType = "any"
	// maxEmptySlots ends the scan of a GID table. The kernel fills the lowest free slot, so no GID follows so many empty ones.
	maxEmptySlots = 64
)

func (g GID) String() string {
	return fmt.Sprintf("%d (%s, %s)", g.Index, cmp.Or(g.Type, "unknown type"), g.Address)
}

func readGIDs(dir, linkLayer string) []GID {
	var gids []GID
	for index, last := 0, -1; index-last <= maxEmptySlots; index++ {
		slot := strconv.Itoa(index)
		address, err := netip.ParseAddr(sysfs.Text(dir, "gids", slot))
		if err != nil || isEmpty(address, linkLayer) {
			continue
		}
		gids = append(gids, GID{
			Index:   index,
			Address: address.Unmap(),
			Type:    sysfs.Text(dir, "gid_attrs/types", slot),
			Netdev:  sysfs.Text(dir, "gid_attrs/ndevs", slot),
		})
		last = index
	}
	return gids
}

// isEmpty reports whether a GID slot is unused. That has two forms: zeros, and a subnet's prefix with no GUID.
func isEmpty(address netip.Addr, linkLayer string) bool {
	bytes := address.As16()
	noGUID := [8]byte(bytes[8:]) == [8]byte{}
	return noGUID && (linkLayer != Ethernet || !address.IsGlobalUnicast())
}

// hasType reports whether the GID has a type, which may be spelt as loosely as "rocev1".
func (g GID) hasType(wantType string) bool {
	normalize := func(s string) string { return strings.ToLower(strings.ReplaceAll(s, " ", "")) }
	have, want := normalize(g.Type), normalize(wantType)
	return want == anyType || have == want || have == "ib/"+want
}

// ChooseGID checks the GID at an index, or for AutoGID picks a routable one, IPv4 before IPv6.
// wantType is "RoCE v2" if empty, and "any" accepts every type.
// Only RoCE needs a GID: other ports get AutoGID back, and their types are not checked.
func (p Port) ChooseGID(index int, wantType string) (GID, error) {
	wantType = cmp.Or(strings.TrimSpace(wantType), roceV2)
	if p.LinkLayer != Ethernet || p.IWARP {
		if index == AutoGID {
			return GID{Index: AutoGID}, nil
		}
		wantType = anyType
	}
	usable := slices.DeleteFunc(slices.Clone(p.GIDs), func(g GID) bool { return !g.hasType(wantType) })
	if index == AutoGID {
		routable := slices.DeleteFunc(slices.Clone(usable), func(g GID) bool { return !g.Address.IsGlobalUnicast() })
		if len(routable) == 0 {
			return GID{}, fmt.Errorf("%s has no routable GID of type %s, as when %s has no IP address; %s",
				p.Name, wantType, cmp.Or(p.Netdev, "its interface"), listUsable(usable))
		}
		return slices.MinFunc(routable, byPreference), nil
	}
	at := slices.IndexFunc(p.GIDs, func(g GID) bool { return g.Index == index })
	if at < 0 {
		return GID{}, fmt.Errorf("GID index %d of %s is not in use; %s", index, p.Name, listUsable(usable))
	}
	if g := p.GIDs[at]; !g.hasType(wantType) {
		return GID{}, fmt.Errorf("GID index %d of %s is %s, not %s; %s",
			index, p.Name, cmp.Or(g.Type, "of unknown type"), wantType, listUsable(usable))
	}
	return p.GIDs[at], nil
}

// byPreference orders GIDs: RoCE v2 first, then IPv4, then the lowest index.
func byPreference(a, b GID) int {
	versionRank := func(g GID) int {
		if g.hasType(roceV2) {
			return 0
		}
		return 1
	}
	return cmp.Or(versionRank(a)-versionRank(b), a.Address.BitLen()-b.Address.BitLen(), a.Index-b.Index)
}

func listUsable(gids []GID) string {
	if len(gids) == 0 {
		return "no index is usable"
	}
	const maxListed = 8
	var names []string
	for _, g := range gids[:min(len(gids), maxListed)] {
		names = append(names, g.String())
	}
	if len(gids) > maxListed {
		names = append(names, fmt.Sprintf("and %d more", len(gids)-maxListed))
	}
	return "usable indexes: " + strings.Join(names, ", ")
}
