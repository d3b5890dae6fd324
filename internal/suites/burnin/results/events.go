package results

// The kinds of hardware event, as devices name them. Each is the key of a detail, and of a metric, that counts the events.
const (
	correctedECCEvents   = "ecc_corrected"
	uncorrectedECCEvents = "ecc_uncorrected"
	remappedRowEvents    = "remapped_rows"
	remapFailureEvents   = "remap_failures"
	retiredPageEvents    = "retired_pages"
	xidEvents            = "xids"
)

// eventKeys has every kind, in the order that findings and sheets list them.
var eventKeys = []string{correctedECCEvents, uncorrectedECCEvents, remappedRowEvents, remapFailureEvents, retiredPageEvents, xidEvents}

// eventNouns name one event of each kind.
var eventNouns = map[string]string{
	correctedECCEvents:   "corrected ECC error",
	uncorrectedECCEvents: "uncorrected ECC error",
	remappedRowEvents:    "remapped row",
	remapFailureEvents:   "failed remapping",
	retiredPageEvents:    "retired page",
	xidEvents:            "Xid event",
}
