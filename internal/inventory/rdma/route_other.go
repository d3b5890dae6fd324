//go:build !linux

package rdma

import "errors"

func askDefaultRouted6() ([]string, error) { return nil, errors.ErrUnsupported }
