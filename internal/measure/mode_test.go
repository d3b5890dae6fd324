package measure

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestFasterMode(t *testing.T) {
	type group struct {
		size         int
		level, noise float64
	}
	for name, test := range map[string]struct {
		groups []group
		median float64
	}{
		"healthy":                 {[]group{{256, 1, 0.02}}, 1},
		"healthy and noisy":       {[]group{{256, 1, 0.12}}, 1},
		"one of two is slow":      {[]group{{1, 1, 0}, {1, 0.5, 0}}, 1},
		"half are slow":           {[]group{{4, 1, 0.01}, {4, 0.8, 0.01}}, 1},
		"seven of eight are slow": {[]group{{1, 1, 0}, {7, 0.8, 0.005}}, 1},
		"nearly half are slow":    {[]group{{136, 1, 0.02}, {120, 0.8, 0.02}}, 1},
		"most are slow":           {[]group{{56, 1, 0.01}, {200, 0.8, 0.01}}, 1},
		"several faults":          {[]group{{2, 1, 0.01}, {2, 0.8, 0.01}, {2, 0.5, 0.01}, {2, 0.1, 0.01}}, 1},
		"a few are fast":          {[]group{{3, 1.3, 0.01}, {253, 1, 0.01}}, 1},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var scores []float64
		for _, g := range test.groups {
			for range g.size {
				scores = append(scores, g.level*(1+g.noise*random.NormFloat64()))
			}
		}
		mode := FasterMode(scores, 0.1)
		if math.Abs(mode.Median-test.median) > 0.03 || mode.Scatter > 0.01+1.5*test.groups[0].noise {
			t.Errorf("%s: got %+v", name, mode)
		}
	}
}
