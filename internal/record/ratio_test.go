package record

import "testing"

func TestWhichRatiosAreTooNoisy(t *testing.T) {
	for interval, want := range map[RatioInterval]bool{
		{0.02, 48}:   true,
		{0, 3}:       true,
		{0.7, 1.4}:   true,
		{1.2, 48}:    true,
		{0.01, 0.9}:  true,
		{0.95, 1.08}: false,
		{20, 60}:     false,
		{0.2, 0.6}:   false,
		{}:           false,
	} {
		if got := interval.IsTooNoisy(); got != want {
			t.Errorf("%v: too noisy is %t, and should be %t", interval, got, want)
		}
	}
}
