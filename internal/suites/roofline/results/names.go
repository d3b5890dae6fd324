package results

// Names in the suite's records. Package record has those that others use too.
const (
	RelError = "rel_error"

	// Burst and Sustained are the values of record.DetailRegime.
	Burst     = "burst"
	Sustained = "sustained"
)
