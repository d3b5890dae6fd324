//go:build !linux

package mesh

import (
	"errors"
	"net"
	"time"
)

// CanShare says whether ranks can use shared memory on this system.
const CanShare = false

func yield() { time.Sleep(time.Microsecond) }

func offerRings(*net.UnixConn, []byte, int) (link, error)  { return nil, errors.ErrUnsupported }
func acceptRings(*net.UnixConn, []byte, int) (link, error) { return nil, errors.ErrUnsupported }

func giveUpAfter(int, time.Duration) {}
