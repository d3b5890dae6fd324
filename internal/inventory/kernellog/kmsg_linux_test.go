package kernellog

import (
	"errors"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestReadRecords(t *testing.T) {
	const record = "3,812,5000042,-,caller=T1;mlx5_core; a\\x0aLink down\n SUBSYSTEM=pci\n DEVICE=+pci:0000:1a:00.0\n"
	const line = "[    5.000042] mlx5_core; a Link down"
	for name, c := range map[string]struct {
		reads []error
		lines int
		want  error
	}{
		"quiet":       {[]error{unix.EAGAIN}, 0, nil},
		"interrupted": {[]error{nil, unix.EINTR, nil, unix.EAGAIN}, 2, nil},
		"overrun":     {[]error{unix.EPIPE, nil, unix.EAGAIN}, 1, ErrOverrun},
		"endless":     {make([]error, 2*maxRecords), maxRecords, ErrOverrun},
		"broken":      {[]error{nil, unix.EIO}, 1, unix.EIO},
	} {
		var lines []string
		err := readRecords(func(into []byte) (int, error) {
			err := c.reads[0]
			c.reads = c.reads[1:]
			return copy(into, record), err
		}, func(line string) { lines = append(lines, line) })
		if !errors.Is(err, c.want) || !slices.Equal(lines, slices.Repeat([]string{line}, c.lines)) {
			t.Errorf("%s: %v, and %d lines: %.100q", name, err, len(lines), lines[:min(1, len(lines))])
		}
	}
}

func TestMaskedKmsgIsAnError(t *testing.T) {
	log, err := open("/dev/null", "false")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := log.Since(); err == nil {
		t.Error("no error")
	}
}
