package measure

import "math"

// Payback returns how many calls must share a one-time set-up before their total time is less than the baseline's for as many calls.
// The arguments are times. It returns 0 if a call is no faster than the baseline's.
func Payback(setup, call, baseline float64) float64 {
	if call >= baseline {
		return 0
	}
	return math.Floor(setup/(baseline-call)) + 1
}
