//go:build !linux

package inventory

import "errors"

// Prefer has no counterpart outside Linux.
func Prefer([]byte, int) error { return errors.ErrUnsupported }

func nodeOf(*byte) (int, error) { return 0, errors.ErrUnsupported }
