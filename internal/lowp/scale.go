package lowp

// A ScaleRule chooses an MX block's scale from its largest magnitude.
type ScaleRule string

const (
	// Floor is the OCP's rule. It clips the largest elements by up to 12.5%.
	Floor ScaleRule = "floor"
	// RCeil is NVIDIA's. It never clips.
	RCeil ScaleRule = "rceil"
)
