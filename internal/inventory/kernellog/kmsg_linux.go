package kernellog

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// maxRecordBytes exceeds the kernel's largest record. A read fails if its buffer is smaller than the record.
	maxRecordBytes = 16 << 10
	// maxRecords ends a read of a log that fills faster than it is read. It is more than a log of 32 MiB holds.
	maxRecords = 1 << 20
)

// kmsg is a source that reads /dev/kmsg. It uses a raw descriptor, since an os.File would block until the next message.
type kmsg struct{ fd int }

func openDevice(path string) (fd int, err error) {
	fd, err = unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return fd, nil
}

// readKmsg calls each for every message since boot, or since "dmesg --clear".
func readKmsg(path string, each func(string)) error {
	fd, err := openDevice(path)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if _, err := unix.Seek(fd, 0, unix.SEEK_DATA); err != nil {
		return os.NewSyscallError("seek in the kernel log", err)
	}
	return (&kmsg{fd}).read(each)
}

func openKmsg(path string) (source, error) {
	fd, err := openDevice(path)
	if err != nil {
		return nil, err
	}
	k := &kmsg{fd}
	if err := k.skip(); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return k, nil
}

func (k *kmsg) skip() error {
	_, err := unix.Seek(k.fd, 0, io.SeekEnd)
	return os.NewSyscallError("seek in the kernel log", err)
}

func (k *kmsg) read(each func(string)) error {
	return readRecords(func(record []byte) (int, error) { return unix.Read(k.fd, record) }, each)
}

// readRecords calls each for every record that next returns, until the log has no more. It returns ErrOverrun if some were lost.
func readRecords(next func([]byte) (int, error), each func(string)) (lost error) {
	record := make([]byte, maxRecordBytes)
	for range maxRecords {
		switch n, err := next(record); err {
		case nil:
			if n == 0 {
				return errors.New("/dev/kmsg is not the kernel's log here, as in a container that masks it")
			}
			each(formatRecord(string(record[:n])))
		case unix.EAGAIN:
			return lost
		case unix.EPIPE: // the next read gives the oldest message that is left
			lost = ErrOverrun
		case unix.EINTR:
		default:
			return os.NewSyscallError("read the kernel log", err)
		}
	}
	return ErrOverrun
}

// unescapeSpace turns the kernel's escapes for newline and tab into spaces, so that they do not join the next word.
var unescapeSpace = strings.NewReplacer(`\x0a`, " ", `\x09`, " ")

// formatRecord turns "priority,sequence,microseconds,flags;text", and lines of details, into what dmesg shows.
func formatRecord(record string) string {
	first, _, _ := strings.Cut(record, "\n")
	header, text, _ := strings.Cut(first, ";")
	text = unescapeSpace.Replace(text)
	if fields := strings.Split(header, ","); len(fields) > 2 {
		if micros, err := strconv.ParseUint(fields[2], 10, 64); err == nil {
			return fmt.Sprintf("[%5d.%06d] %s", micros/1e6, micros%1e6, text)
		}
	}
	return text
}
