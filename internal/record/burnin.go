package record

// Names in the burn-in's records that other packages use too.
const (
	BurnIn = "burn-in"

	// Window is the case of a part of a load's time. Settle is that of the rest that follows.
	Window = "window"
	Settle = "settle"

	// ParamSeconds is the length of the whole burn-in.
	ParamSeconds = "seconds"

	PowerLimitW = "power_limit_w"

	// Keys of Record.Details.
	DetailModel      = "model"
	DetailBusy       = "busy"       // how someone else's work showed, in words
	DetailNeighbours = "neighbours" // the most other processes that had the device open

	// LabelBusy marks a result from a device that was also doing someone else's work.
	LabelBusy = "busy"
)

// IsWindow is true of a part of a load's time, which is no case by itself.
func (r *Record) IsWindow() bool { return r.Suite == BurnIn && r.Case == Window }
