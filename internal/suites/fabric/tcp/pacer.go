package tcp

import (
	"net"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// readBytes is what a receiver asks for.
	readBytes = 1 << 20
	// tuneBytes is how often the receiver looks at its rate.
	tuneBytes = 16 << 20
	// nap is how much traffic it lets gather before it is woken. A wake-up for every segment costs a fifth of a fast link.
	nap = 500 * time.Microsecond
)

// A pacer has the kernel wake a receiver less often, but only on a link that has shown itself fast:
// on a slow one, large reads would make the figure coarse.
type pacer struct {
	conn  net.Conn
	since time.Time
	bytes int
}

func (p *pacer) received(n int) {
	if p.bytes += n; p.bytes < tuneBytes {
		return
	}
	lowWater := min(int(float64(p.bytes)*nap.Seconds()/time.Since(p.since).Seconds())+1, readBytes/2)
	if raw, err := p.conn.(*net.TCPConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVLOWAT, lowWater) }) // only for speed
	}
	p.since, p.bytes = time.Now(), 0
}
