package install

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
)

// run returns all that a program printed. The program stays in the worker's process group, and so ends with it.
func run(folder string, env []string, program string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	command.Dir = folder
	command.WaitDelay = 5 * time.Second
	command.Env = slices.Concat(command.Environ(), []string{"LC_ALL=C"}, env)
	output, err := command.CombinedOutput()
	if err == exec.ErrWaitDelay {
		err = nil // it has left a daemon behind, as apt may
	}
	return string(output), err
}

// onPath reports whether all the programs are on the PATH.
func onPath(programs ...string) bool {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			return false
		}
	}
	return true
}

func lastLines(output string, n int) (lines []string) {
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, fmt.Sprintf("%.300s", line))
		}
	}
	return lines[max(0, len(lines)-n):]
}

var errorLine = regexp.MustCompile(`\berror: |^fatal: |^E: |undefined reference`)

// errorSummary returns the first of the output's last lines to state an error, since advice and make's own lines follow it.
func errorSummary(output string, err error) string {
	lines := lastLines(output, 50)
	if i := slices.IndexFunc(lines, errorLine.MatchString); i >= 0 {
		return lines[i]
	}
	if len(lines) > 0 {
		return lines[len(lines)-1]
	}
	if err != nil {
		return err.Error()
	}
	return "it printed nothing"
}
