//go:build !linux

package rdma

import "errors"

func netlinkDefaultRouted6() ([]string, error) { return nil, errors.ErrUnsupported }
