package rdma

import (
	"slices"

	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/sysfs"
)

// A PCIeLink joins a device, or a switch's upstream port, to the port above it.
type PCIeLink struct{ Above, Below PCI }

// PCIeLinks returns the links from a device's root port down to the device, or nil if sysfs does not show that path.
// Below the root complex, a path is a root port and then an upstream and a downstream port for each switch.
// No link lies between the two ports of one switch.
func PCIeLinks(root string, device PCI) (links []PCIeLink) {
	if len(device.Path) == 0 || len(device.Path)%2 != 0 {
		return nil
	}
	for ends := range slices.Chunk(slices.Concat(device.Path[1:], []string{device.Address}), 2) {
		links = append(links, PCIeLink{Above: PCIAt(root, ends[0]), Below: PCIAt(root, ends[1])})
	}
	return links
}

// IsReal reports whether both ends show the same link, as they do unless a hypervisor has made one of them up.
func (l PCIeLink) IsReal() bool {
	return l.Below.Width > 0 && l.Above.Width == l.Below.Width && l.Above.SpeedGT == l.Below.SpeedGT
}

// Best returns a PCI whose Width and SpeedGT are the greatest that both ends of the link support.
func (l PCIeLink) Best() PCI {
	return PCI{Width: min(l.Above.MaxWidth, l.Below.MaxWidth), SpeedGT: min(l.Above.MaxSpeedGT, l.Below.MaxSpeedGT)}
}

// AERCounts are the PCIe errors since boot, from Advanced Error Reporting (AER). Each is nil if the devices lack AER.
type AERCounts struct {
	Corrected *int64 `json:"aer_corrected"`
	NonFatal  *int64 `json:"aer_nonfatal"`
	Fatal     *int64 `json:"aer_fatal"`
}

// AER adds up the errors of the link's two ends.
func (l PCIeLink) AER(root string) AERCounts {
	total := func(file, key string) *int64 {
		above, hasAbove := sysfs.Field(sysfs.Text(root, inventory.PCIDevices, l.Above.Address, file), key)
		below, hasBelow := sysfs.Field(sysfs.Text(root, inventory.PCIDevices, l.Below.Address, file), key)
		if !hasAbove && !hasBelow {
			return nil
		}
		return new(above + below)
	}
	return AERCounts{
		Corrected: total("aer_dev_correctable", "TOTAL_ERR_COR"),
		NonFatal:  total("aer_dev_nonfatal", "TOTAL_ERR_NONFATAL"),
		Fatal:     total("aer_dev_fatal", "TOTAL_ERR_FATAL"),
	}
}
