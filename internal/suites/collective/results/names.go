package results

// Names in the suite's records. Package record has those that others use too.
const (
	ExpectedBusBW = "expected_busbw_gbyte_s"
	TimeMeanUS    = "time_mean_us"
	Calls         = "calls_per_sample"
)
