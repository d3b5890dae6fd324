// Package gpumodel tells how a GPU is built from the name of its model.
package gpumodel

import "regexp"

var (
	// slotCard sits in a PCIe slot, and has NVLink only where someone fitted a bridge. A MIG instance has none.
	slotCard = regexp.MustCompile(`(?i)PCIE|NVL|RTX|GeForce|Quadro|TITAN|MIG|\b(A30|A40|Active)\b`)
	// boardModule, unless it is a slotCard, is sold only on boards of 4 or 8 that join every pair.
	boardModule = regexp.MustCompile(`SXM|\b(H20|H[128]00|G?B[23]00)\b`)
)

// IsBoardModule reports whether a model of GPU is sold only on boards that join every pair with NVLink.
func IsBoardModule(model string) bool {
	return boardModule.MatchString(model) && !slotCard.MatchString(model)
}

// IsSlotCard reports whether a model of GPU is a card for a PCIe slot.
func IsSlotCard(model string) bool { return slotCard.MatchString(model) }
