package kernellog

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// dmesg reads the whole log each time, and finds its place by the last line that it saw.
// Timestamps would not do: neighbouring messages can share one.
type dmesg struct {
	command  []string
	deadline time.Duration
	last     string
	copies   int // of last, that were in the log
}

func (d *dmesg) skip() error {
	lines, err := d.run()
	if err == nil {
		d.moveToEnd(lines)
	}
	return err
}

func (d *dmesg) read(each func(string)) error {
	lines, err := d.run()
	if err != nil {
		return err
	}
	start, found := 0, 0
	for i, line := range lines {
		if line == d.last && found < d.copies {
			start, found = i+1, found+1
		}
	}
	if found == 0 && d.copies > 0 {
		err = ErrOverrun
	}
	for _, line := range lines[start:] {
		each(line)
	}
	d.moveToEnd(lines)
	return err
}

func (d *dmesg) moveToEnd(lines []string) {
	d.last, d.copies = "", 0
	for _, line := range lines {
		if line == lines[len(lines)-1] {
			d.last, d.copies = strings.Clone(line), d.copies+1
		}
	}
}

func (d *dmesg) run() ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), d.deadline)
	defer cancel()
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, d.command[0], d.command[1:]...)
	// sudo passes SIGTERM on to its child, and cannot pass on SIGKILL.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Stderr, cmd.WaitDelay = &complaint, time.Second
	output, err := cmd.Output()
	if name := strings.Join(d.command, " "); err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("%s gave no answer in %v", name, d.deadline)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %s", name, shorten(cmp.Or(strings.Join(strings.Fields(complaint.String()), " "), err.Error())))
	}
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' }), nil
}
