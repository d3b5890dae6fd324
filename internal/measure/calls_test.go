package measure

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestSlowCallerDoesNotStarveAFastOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		order := ""
		caller := func(name string, cost, tailBudget time.Duration) Caller {
			return Caller{Budget: 100 * time.Millisecond, TailBudget: tailBudget, Call: func(untimed, timed int) ([][]float64, error) {
				order += name
				time.Sleep(cost * time.Duration(untimed+timed))
				return [][]float64{slices.Repeat([]float64{cost.Seconds()}, timed)}, nil
			}}
		}
		parts, err := TakeTurns(caller("A", 10*time.Millisecond, 5*time.Second), caller("B", 500*time.Millisecond, 0))
		if err != nil {
			t.Fatal(err)
		}
		quick, slow := parts[0][0], parts[1][0]
		_, quickHasTail := quick.P99()
		_, slowHasTail := slow.P99()
		if speedup := Speedup(quick.Turns, slow.Turns); !quickHasTail || slowHasTail || len(slow.Seconds) != minSamples ||
			!speedup.HasInterval || speedup.Median != 50 || !strings.HasPrefix(order, "AB"+"ABBA") {
			t.Errorf("%d and %d samples, in the order %s, give %+v", len(quick.Seconds), len(slow.Seconds), order, speedup)
		}

		// Where 100 samples would cost too much, there is no tail, and over a second there are only the fewest.
		parts, _ = TakeTurns(caller("A", 200*time.Millisecond, 5*time.Second), caller("B", 2*time.Second, 0))
		a := len(parts[0][0].Seconds)
		b := len(parts[1][0].Seconds)
		if a < minSamples || a > 30 || b != minSlowSamples {
			t.Errorf("%d and %d samples", a, b)
		}
	})
}

func TestP99UsesTheNearestRank(t *testing.T) {
	for samples, want := range map[int]float64{100: 99, 101: 100, 1000: 990} {
		var c Calls
		for i := range samples {
			c.Seconds = append(c.Seconds, float64(samples-i))
		}
		if got, _ := c.P99(); got != want {
			t.Errorf("%v of %d, want %v", got, samples, want)
		}
	}
}
