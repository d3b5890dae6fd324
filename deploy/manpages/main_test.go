package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestManShowsTheHelpAsItIs(t *testing.T) {
	if _, err := exec.LookPath("man"); err != nil {
		t.Skip("needs man")
	}
	const odd = `.so NCCL_* <host> 'a[1-2]' \n 2^20 ~/x --flag`
	command := &cobra.Command{Use: "tool", Long: "First.\n" + odd, Example: "  tool " + odd}
	command.Flags().IntP("size", "s", 8, odd+" in `BYTES`")
	command.Flags().Bool("secret", false, "")
	command.Flags().MarkHidden("secret")

	man := exec.Command("man", "--warnings", "--local-file", "-")
	man.Env = append(os.Environ(), "MANWIDTH=200", "LC_ALL=C.UTF-8")
	man.Stdin = strings.NewReader(page(command, "1.2.3", "2026-01-02"))
	output, err := man.CombinedOutput()
	shown := string(output)
	hasFlag := strings.Contains(shown, "-s, --size BYTES") && strings.Contains(shown, "in BYTES (default 8)")
	if err != nil || strings.Count(shown, odd) != 3 || !hasFlag || strings.Contains(shown, "secret") || strings.Contains(shown, "warning") {
		t.Errorf("%v:\n%s", err, shown)
	}
}
