package rdma

import (
	"path/filepath"
	"slices"
	"strings"

	"ridgeline/internal/inventory/sysfs"
)

// A Member is one interface of a bond.
type Member struct {
	Name string `json:"name"`
	Up   bool   `json:"up"`
}

// readBond sets the members and the rate of a port whose interface is a bond. sysfs gives the rate of only one member.
func (p *Port) readBond(root string) {
	bond := filepath.Join(root, interfaceDir, p.Netdev, "bonding")
	var rates []float64
	for name := range strings.FieldsSeq(sysfs.Text(bond, "slaves")) {
		dir := filepath.Join(root, interfaceDir, name)
		// If the NIC does not offload the bond, each member is a separate RDMA device. Skip those of other devices.
		devices := sysfs.Entries(filepath.Join(dir, "device/infiniband"), "")
		if len(devices) > 0 && !slices.Contains(devices, p.Device) {
			continue
		}
		isDown := sysfs.Text(dir, "operstate") == "down" || sysfs.Text(dir, "bonding_slave/mii_status") == "down"
		p.Members = append(p.Members, Member{Name: name, Up: !isDown})
		if megabits, _ := sysfs.Int(dir, "speed"); megabits > 0 && !isDown {
			rates = append(rates, float64(megabits)/1000)
		} else if !isDown {
			rates = append(rates, p.RateGbit)
		}
	}
	if rates == nil || strings.HasPrefix(sysfs.Text(bond, "mode"), "active-backup") {
		return
	}
	p.RateGbit = 0
	for _, rate := range rates {
		p.RateGbit += rate
	}
}

// DownMembers names the members of the port's bond that have no link.
func (p Port) DownMembers() (names []string) {
	for _, member := range p.Members {
		if !member.Up {
			names = append(names, member.Name)
		}
	}
	return names
}
