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
	command.Dir, command.WaitDelay = folder, 5*time.Second
	command.Env = slices.Concat(command.Environ(), []string{"LC_ALL=C"}, env)
	output, err := command.CombinedOutput()
	if err == exec.ErrWaitDelay {
		err = nil // it has left a daemon behind, as apt may
	}
	return string(output), err
}

func onPath(programs ...string) bool {
	return !slices.ContainsFunc(programs, func(program string) bool {
		_, err := exec.LookPath(program)
		return err != nil
	})
}

func lastLines(output string, n int) (lines []string) {
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, fmt.Sprintf("%.300s", line))
		}
	}
	return lines[max(0, len(lines)-n):]
}

var complaint = regexp.MustCompile(`\berror: |^fatal: |^E: |undefined reference`)

// gist is the first of the last lines to state an error, since advice and make's own lines follow it.
func gist(output string, err error) string {
	lines := lastLines(output, 50)
	if i := slices.IndexFunc(lines, complaint.MatchString); i >= 0 {
		return lines[i]
	} else if len(lines) > 0 {
		return lines[len(lines)-1]
	} else if err != nil {
		return err.Error()
	}
	return "it printed nothing"
}
