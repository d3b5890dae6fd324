package amdsmi

import (
	"strings"
	"testing"
)

func FuzzDevices(f *testing.F) {
	f.Add(list)
	f.Fuzz(func(t *testing.T, output string) {
		addresses, _ := Devices([]byte(output))
		for _, address := range addresses {
			// It becomes a part of a path in sysfs.
			if address == "" || strings.Trim(address, "0123456789abcdef:.") != "" || strings.Contains(address, "/") {
				t.Errorf("%q is no PCI address", address)
			}
		}
	})
}
