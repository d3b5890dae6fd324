package vendorlib

// Homebrew's directories are not on the loader's path.
var (
	openBLASFiles = []string{
		"libopenblas.0.dylib",
		"/opt/homebrew/opt/openblas/lib/libopenblas.0.dylib",
		"/usr/local/opt/openblas/lib/libopenblas.0.dylib",
	}
	fftwFiles = []string{"libfftw3f.3.dylib", "/opt/homebrew/lib/libfftw3f.3.dylib", "/usr/local/lib/libfftw3f.3.dylib"}
)

const openBLASPackage, fftwPackage = "openblas", "fftw"
