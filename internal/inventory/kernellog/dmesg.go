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

// dmesg is a source that runs a dmesg command. The command prints the whole log each time, so the source finds its
// position by the last line that it saw. Timestamps cannot serve as positions, since adjacent messages can share one.
type dmesg struct {
	command []string
	timeout time.Duration
	last    string // the last line of the previous read
	copies  int    // how many times that line was in the log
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
	start := 0
	found := 0
	for i, line := range lines {
		if line == d.last && found < d.copies {
			start = i + 1
			found++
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
	d.last = ""
	d.copies = 0
	for _, line := range lines {
		if line == lines[len(lines)-1] {
			d.last = strings.Clone(line)
			d.copies++
		}
	}
}

func (d *dmesg) run() ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), d.timeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, d.command[0], d.command[1:]...)
	// sudo passes SIGTERM on to its child, and cannot pass on SIGKILL.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	name := strings.Join(d.command, " ")
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("%s gave no answer in %v", name, d.timeout)
	}
	if err != nil {
		message := strings.Join(strings.Fields(stderr.String()), " ")
		return nil, fmt.Errorf("%s: %s", name, truncate(cmp.Or(message, err.Error())))
	}
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' }), nil
}
