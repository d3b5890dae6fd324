package device

// Triad is A = B + Scalar·C, over whole buffers of one length and type.
type Triad struct {
	A, B, C Buffer
	Scalar  float64
}

func (Triad) Name() string { return "triad" }
