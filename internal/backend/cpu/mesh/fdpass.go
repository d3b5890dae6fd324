package mesh

import (
	"crypto/hmac"
	"errors"
	"net"

	"golang.org/x/sys/unix"
)

// sendFD passes a file descriptor over a Unix socket, with an authentication token.
func sendFD(unixConn *net.UnixConn, authToken []byte, fd int) error {
	_, _, err := unixConn.WriteMsgUnix(authToken, unix.UnixRights(fd), nil)
	return err
}

// receiveFD receives a file descriptor, which the caller closes.
// It checks the token, and also the file's size, since touching a mapping past the file's end would be fatal.
func receiveFD(unixConn *net.UnixConn, authToken []byte, bytes int) (int, error) {
	answer := make([]byte, len(authToken))
	rights := make([]byte, unix.CmsgSpace(4))
	_, length, _, _, err := unixConn.ReadMsgUnix(answer, rights)
	if err != nil {
		return -1, err
	}
	var fds []int
	if messages, _ := unix.ParseSocketControlMessage(rights[:length]); len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0]) // none is reported below
	}
	var file unix.Stat_t
	switch {
	case len(fds) != 1:
		err = errors.New("it handed over no memory")
	case !hmac.Equal(answer, authToken):
		err = errWrongPeer
	case unix.Fstat(fds[0], &file) != nil || file.Size != int64(bytes):
		err = errors.New("it handed over memory of another size")
	default:
		return fds[0], nil
	}
	for _, fd := range fds {
		unix.Close(fd)
	}
	return -1, err
}

// createShmLink creates a link's shared memory and passes it to the peer.
func createShmLink(unixConn *net.UnixConn, authToken []byte, bytes int) (link, error) {
	fd, err := newMemfd(int64(bytes))
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	if err := sendFD(unixConn, authToken, fd); err != nil {
		return nil, err
	}
	return mapShmLink(unixConn, fd, bytes, true)
}

// openShmLink maps the shared memory that the peer's createShmLink passes.
func openShmLink(unixConn *net.UnixConn, authToken []byte, bytes int) (link, error) {
	fd, err := receiveFD(unixConn, authToken, bytes)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	return mapShmLink(unixConn, fd, bytes, false)
}
