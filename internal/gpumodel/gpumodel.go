// Package gpumodel says what to expect of a GPU from its model name: its form factor, its links, and the rates of a healthy one.
package gpumodel

import "regexp"

var (
	// slotCard matches the cards for a PCIe slot, which have NVLink only if a bridge is fitted, and MIG instances, which never do.
	slotCard = regexp.MustCompile(`(?i)PCIE|NVL|RTX|GeForce|Quadro|TITAN|MIG|\b(A30|A40|Active)\b`)
	// boardModule matches, among the other names, the modules that are sold only on boards of 4 or 8 with NVLink between every pair.
	boardModule = regexp.MustCompile(`SXM|\b(H20|H[128]00|G?B[23]00)\b`)
)

// IsBoardModule reports whether a model of GPU is sold only on boards that join every pair with NVLink.
func IsBoardModule(model string) bool {
	return boardModule.MatchString(model) && !slotCard.MatchString(model)
}

// IsSlotCard reports whether a model of GPU is a card for a PCIe slot.
func IsSlotCard(model string) bool { return slotCard.MatchString(model) }
