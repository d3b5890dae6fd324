//go:build !darwin

package vendorlib

var (
	openBLASFiles = []string{"libopenblas.so.0"}
	fftwFiles     = []string{"libfftw3f.so.3"}
)

const openBLASPackage, fftwPackage = "libopenblas0", "libfftw3-single3"
