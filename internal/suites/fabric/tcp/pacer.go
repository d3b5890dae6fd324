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
	// wakeInterval is how long traffic gathers before the receiver is woken. A wake-up for every segment costs a fifth of a fast
	// link.
	wakeInterval = 500 * time.Microsecond
)

// A pacer sets SO_RCVLOWAT from the rate so far, so that the kernel wakes the receiver less often on a fast link. It leaves a slow
// link alone, where large reads would make the measured rate coarse.
type pacer struct {
	conn  net.Conn
	since time.Time
	bytes int
}

func (p *pacer) received(n int) {
	p.bytes += n
	if p.bytes < tuneBytes {
		return
	}
	lowWater := min(int(float64(p.bytes)*wakeInterval.Seconds()/time.Since(p.since).Seconds())+1, readBytes/2)
	if raw, err := p.conn.(*net.TCPConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVLOWAT, lowWater) }) // only for speed
	}
	p.since, p.bytes = time.Now(), 0
}
