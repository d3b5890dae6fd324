package linkpeers

import (
	"cmp"

	"ridgeline/internal/record"
)

// A railCeiling is a port's name, such as mlx5_0, with the most Gbit/s that one of its links could carry one way, or 0.
type railCeiling struct {
	name    string
	ceiling float64
}

// railClasses returns the class of each port's name: its commonest ceiling, given how many records have each. Only links of one
// class are compared. With its own ceiling as its class, a degraded port would have no peers.
func railClasses(recordCounts map[railCeiling]int) map[string]float64 {
	counts := map[railCeiling]int{}
	classes := map[string]float64{}
	for r, count := range recordCounts {
		classes[r.name] = 0
		if r.ceiling != 0 {
			counts[r] = count
		}
	}
	commoner := func(a, b railCeiling) bool { return cmp.Or(counts[a]-counts[b], cmp.Compare(a.ceiling, b.ceiling)) > 0 }
	byName := map[string]int{}
	var commonest railCeiling
	for r, count := range counts {
		byName[r.name] += count
		if commoner(r, railCeiling{r.name, classes[r.name]}) {
			classes[r.name] = r.ceiling
		}
		if commoner(r, commonest) {
			commonest = r
		}
	}
	// A name that only a few nodes use takes the fleet's class, or it would have no peers.
	for name := range classes {
		if 2*byName[name] < counts[commonest] {
			classes[name] = commonest.ceiling
		}
	}
	return classes
}

// railNumbers returns each port's rail number, if the nodes name their ports differently, as Kubernetes pods do. Otherwise it returns
// nil: a port's name then identifies its rail better, since a missing port shifts the numbers.
func railNumbers(nodes []record.Node) map[record.Place]string {
	names := map[string]bool{}
	most := 0
	for _, node := range nodes {
		rails := 0
		for _, device := range node.Devices {
			if device.Facts[record.FactRail] != "" {
				names[device.Name] = true
				rails++
			}
		}
		most = max(most, rails)
	}
	if len(names) <= most {
		return nil
	}
	numbers := map[record.Place]string{}
	for _, node := range nodes {
		for _, device := range node.Devices {
			numbers[record.Place{Host: node.Host, Device: device.Name}] = device.Facts[record.FactRail]
		}
	}
	return numbers
}
