package gpumodel

import "regexp"

// hopperOrLater are the board modules whose NVSwitches can multicast and reduce.
var hopperOrLater = regexp.MustCompile(`\b(H20|H[128]00|G?B[23]00)\b`)

// HasMulticast reports whether a model of GPU supports NVLink SHARP (NVLS) when NVSwitches join it to others.
func HasMulticast(model string) bool { return IsBoardModule(model) && hopperOrLater.MatchString(model) }
