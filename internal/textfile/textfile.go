// Package textfile reads text as people's editors and shells really save it.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode undoes byte-order marks and UTF-16.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder()))
}

// Cannot wraps a file error as "cannot VERB PATH: cause", with the user's path and without the system call's name.
func Cannot(verb, path string, err error) error {
	if pathError, is := errors.AsType[*fs.PathError](err); is {
		err = pathError.Err
	}
	return fmt.Errorf("cannot %s %s: %w", verb, path, err)
}
