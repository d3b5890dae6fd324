//go:build !linux

package inventory

import "errors"

// PreferNUMANode has no counterpart outside Linux.
func PreferNUMANode([]byte, int) error { return errors.ErrUnsupported }

func nodeOf(*byte) (int, error) { return 0, errors.ErrUnsupported }
