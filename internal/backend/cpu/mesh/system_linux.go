package mesh

import (
	"crypto/hmac"
	"errors"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// CanShare says whether ranks can use shared memory on this system.
const CanShare = true

func yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) } // it cannot fail

// offerRings makes a link's memory, which has no name and so goes with the last process that maps it.
func offerRings(conn *net.UnixConn, proof []byte, bytes int) (link, error) {
	fd, err := unix.MemfdCreate("ridgeline", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	if err := unix.Ftruncate(fd, int64(bytes)); err != nil {
		return nil, err
	}
	if _, _, err := conn.WriteMsgUnix(proof, unix.UnixRights(fd), nil); err != nil {
		return nil, err
	}
	return mapRings(fd, bytes, true)
}

func acceptRings(conn *net.UnixConn, proof []byte, bytes int) (link, error) {
	answer, rights := make([]byte, len(proof)), make([]byte, unix.CmsgSpace(4))
	_, length, _, _, err := conn.ReadMsgUnix(answer, rights)
	if err != nil {
		return nil, err
	}
	var fds []int
	if messages, _ := unix.ParseSocketControlMessage(rights[:length]); len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0]) // none is reported below
	}
	for _, fd := range fds {
		defer unix.Close(fd)
	}
	if len(fds) != 1 {
		return nil, errors.New("it handed over no memory")
	} else if !hmac.Equal(answer, proof) {
		return nil, errImpostor
	}
	return mapRings(fds[0], bytes, false)
}

// giveUpAfter breaks a connection whose data goes unacknowledged, which TCP would otherwise retry for a quarter of an hour.
func giveUpAfter(fd int, patience time.Duration) {
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(patience.Milliseconds())) // the case's timeout remains
}
