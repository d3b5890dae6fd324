package mesh

import (
	"crypto/hmac"
	"errors"
	"net"

	"golang.org/x/sys/unix"
)

// offerFile hands over a descriptor, with a proof.
func offerFile(door *net.UnixConn, proof []byte, fd int) error {
	_, _, err := door.WriteMsgUnix(proof, unix.UnixRights(fd), nil)
	return err
}

// acceptFile returns a descriptor for the caller to close. The file has so many bytes, or touching its end would be fatal.
func acceptFile(door *net.UnixConn, proof []byte, bytes int) (int, error) {
	answer, rights := make([]byte, len(proof)), make([]byte, unix.CmsgSpace(4))
	_, length, _, _, err := door.ReadMsgUnix(answer, rights)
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
	case !hmac.Equal(answer, proof):
		err = errImpostor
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

func offerRings(door *net.UnixConn, proof []byte, bytes int) (link, error) {
	fd, err := newFile(int64(bytes))
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	if err := offerFile(door, proof, fd); err != nil {
		return nil, err
	}
	return mapRings(door, fd, bytes, true)
}

func acceptRings(door *net.UnixConn, proof []byte, bytes int) (link, error) {
	fd, err := acceptFile(door, proof, bytes)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	return mapRings(door, fd, bytes, false)
}
