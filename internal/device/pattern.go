package device

// Classes is how many kinds of element a Pattern has.
const (
	classBits = 12
	Classes   = 1 << classBits
)

// A Pattern is an endless array in which a hash of each index picks a class, and a table gives the class's value.
// The result of reducing such arrays is another, whose table is the reduction of theirs. So a rank can know the right
// answer for any number of ranks and elements without holding anyone else's data.
type Pattern struct {
	Key uint64
	// First is the index of a region's first element.
	First int64
	// An element is right if its bits lie from Low to High of its class. They differ only where rounding may.
	Low, High *[Classes]uint64
}

// A CheckResult is the outcome of a check.
type CheckResult struct {
	Wrong int64
	// First is the index, in the region, of the first wrong element, and Got is its bits.
	First int64
	Got   uint64
	// Digest changes with any bit of the region.
	Digest uint64
}

// Class returns the class of a region's element i.
func (p Pattern) Class(i int64) uint64 { return Hash(p.Key, uint64(p.First+i)) >> (64 - classBits) }

// Fill is RankMemory's, for host memory.
func (p Pattern) Fill(dtype DType, memory []byte) {
	switch dtype.Size() {
	case 1:
		fill(p, memory)
	case 2:
		fill(p, View[uint16](memory))
	case 4:
		fill(p, View[uint32](memory))
	default:
		fill(p, View[uint64](memory))
	}
}

// Check is RankMemory's, for host memory.
func (p Pattern) Check(dtype DType, memory []byte) CheckResult {
	switch dtype.Size() {
	case 1:
		return check(p, memory)
	case 2:
		return check(p, View[uint16](memory))
	case 4:
		return check(p, View[uint32](memory))
	}
	return check(p, View[uint64](memory))
}

type word interface {
	uint8 | uint16 | uint32 | uint64
}

func fill[W word](p Pattern, elements []W) {
	for i := range elements {
		elements[i] = W(p.Low[p.Class(int64(i))])
	}
}

func check[W word](p Pattern, elements []W) (t CheckResult) {
	for i, element := range elements {
		bits, hash := uint64(element), Hash(p.Key, uint64(p.First)+uint64(i))
		t.Digest += bits * (hash | 1)
		if class := hash >> (64 - classBits); bits < p.Low[class] || bits > p.High[class] {
			if t.Wrong++; t.Wrong == 1 {
				t.First, t.Got = int64(i), bits
			}
		}
	}
	return t
}
