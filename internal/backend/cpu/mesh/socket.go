package mesh

import (
	"errors"
	"net"

	"golang.org/x/sys/unix"

	"ridgeline/internal/backend/cpu/simd"
)

const (
	// burst is the most that one write takes: a single packet of the 64 KiB that the kernel hands to a device.
	burst = 60 << 10
	// stagingBytes stays in cache between the kernel's copy and the fold.
	stagingBytes = 256 << 10
)

// A socket is a TCP connection that Go's poller has let go of. Through net.Conn, a small message takes three times as long.
type socket struct {
	fd int
	// staging is shared by a mesh's sockets. Its first staged bytes are short of a grain, and await the rest.
	staging []byte
	staged  int
}

func takeSocket(conn *net.TCPConn, staging []byte) (link, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	s := &socket{staging: staging}
	var unduplicated error
	err = raw.Control(func(fd uintptr) { s.fd, unduplicated = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err = errors.Join(err, unduplicated); err != nil {
		return nil, err
	}
	giveUpAfter(s.fd, patience)
	return s, nil
}

func moved(n int, err error) (int, error) {
	if err == unix.EAGAIN || err == unix.EINTR {
		return 0, nil
	} else if err == nil && n == 0 {
		return 0, errors.New("the connection was closed")
	}
	return max(n, 0), err
}

func (s *socket) push(data []byte) (int, error) {
	return moved(unix.Write(s.fd, data[:min(len(data), burst)]))
}

func (s *socket) pull(dst []byte) (int, error) { return moved(unix.Read(s.fd, dst)) }

func (s *socket) fold(dst, mine []byte, combine simd.Combiner) (int, error) {
	n, err := s.pull(s.staging[s.staged:min(len(dst), len(s.staging))])
	if n += s.staged; n < len(dst) {
		s.staged = n % simd.CombineGrain
	} else {
		s.staged = 0
	}
	if n -= s.staged; n > 0 {
		combine(dst[:n], s.staging[:n], mine[:n])
		copy(s.staging, s.staging[n:n+s.staged])
	}
	return n, err
}

func (s *socket) close() { _ = unix.Close(s.fd) } // nothing is left to lose
