package device

// A Library is a vendor's shared library that a backend can do without.
type Library struct {
	Name string
	// Path loads the library and returns its file. The error is an *UnavailableError if it is missing or does not load.
	Path func() (string, error)
}
