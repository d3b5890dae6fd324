package pool

// Share returns part i of [0, n) cut into even parts. Every cut is at a multiple of grain.
func Share(n, grain, i, parts int) (lo, hi int) {
	grains := (n + grain - 1) / grain
	cut := func(i int) int {
		grainsBefore := grains/parts*i + grains%parts*i/parts // grains·i/parts, without overflow
		return min(n, grainsBefore*grain)
	}
	return cut(i), cut(i + 1)
}

// Imbalance is the largest of Share's parts over their mean.
func Imbalance(n, grain, parts int) float64 {
	if n == 0 {
		return 1
	}
	most := 0
	for i := range parts {
		lo, hi := Share(n, grain, i, parts)
		most = max(most, hi-lo)
	}
	return float64(most) * float64(parts) / float64(n)
}
