package kernellog

import "testing"

func TestWhichXidsAreWarnings(t *testing.T) {
	for line, want := range map[string]bool{
		"NVRM: Xid (PCI:0000:3b:00): 92, High single-bit ECC error rate":   true,
		"NVRM: Xid (PCI:0000:3b:00): 121, C2C Link corrected error":        true,
		"NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus":       false,
		"NVRM: Xid (PCI:0000:3b:00): 94, Contained: SM (0x1)":              false,
		"NVRM: Xid (PCI:0000:3b:00): 157, Resource Retirement Failure":     false,
		"NVRM: Xid (PCI:0000:3b:00): 161, Channel Retirement Failure":      false,
		"NVRM: Xid (PCI:0000:3b:00): 149, NETIR Fatal XC0 i0 Link 01":      false,
		"nvidia-nvswitch0: SXid (PCI:0000:c1:00.0): 20034, Fatal, Link 30": false,
	} {
		if got := (Match{Kind: Xid, Line: line}).IsWarning(); got != want {
			t.Errorf("%s: a warning is %t, and should be %t", line, got, want)
		}
	}
}
