package inventory

import (
	"regexp"

	"ridgeline/internal/inventory/sysfs"
)

// DMI is the machine's identity in its firmware tables, as dmidecode shows it. Only root can read the serial number.
type DMI struct {
	ProductName, ProductSerial, BIOSVersion string
}

// dmiPlaceholder matches the filler text that vendors leave in a field that they do not set.
var dmiPlaceholder = regexp.MustCompile(`(?i)^(not specified|default string|to be filled.*|system (serial number|product name)|none|0+)$`)

// ReadDMI reads the machine's identity. A field that is unreadable or holds filler text is "".
func ReadDMI(root string) DMI {
	read := func(name string) string {
		return dmiPlaceholder.ReplaceAllString(sysfs.Text(root, "sys/class/dmi/id", name), "")
	}
	return DMI{ProductName: read("product_name"), ProductSerial: read("product_serial"), BIOSVersion: read("bios_version")}
}
