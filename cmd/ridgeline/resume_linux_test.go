//go:build long

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/record"
)

func identities(records []record.Record) (all []string) {
	for _, r := range records {
		all = append(all, fmt.Sprint(r.Suite, r.Case, r.Impl, r.Params, r.At, r.Ends))
	}
	return all
}

func TestTwentyKillsLoseAndRepeatNothing(t *testing.T) {
	directory := t.TempDir()
	random := rand.New(rand.NewPCG(1, 2))
	flags := []string{"run", "--quick", "--device", "cpu"}
	wholeLines := func() []byte {
		journal, _ := os.ReadFile(filepath.Join(directory, record.JournalFile))
		return journal[:bytes.LastIndexByte(journal, '\n')+1]
	}
	unbroken := ridgeline(t, flags...)
	cases := len(slices.DeleteFunc(slices.Clone(unbroken.Records), func(r record.Record) bool { return r.Ends == "" }))
	var written []byte
	for kills := range 20 {
		args := []string{"run", "--resume", directory}
		if kills == 0 {
			args = append(flags, "--out", directory)
		}
		coordinator := exec.Command("ridgeline", args...)
		if err := coordinator.Start(); err != nil {
			t.Fatal(err)
		}
		// The kills are spread over the whole run, and every fourth comes while it starts.
		if kills%4 != 3 {
			await(t, "another case", func() bool { return bytes.Count(wholeLines(), []byte(`"ends"`)) > kills*cases/22 })
		}
		time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
		coordinator.Process.Kill()
		if code := exitCode(coordinator.Wait()); code > 0 || !bytes.HasPrefix(wholeLines(), written) {
			t.Fatalf("at kill %d the exit code is %d, and the journal has %d bytes after %d", kills+1, code, len(wholeLines()), len(written))
		}
		written = wholeLines()
	}
	resumed := ridgeline(t, "run", "--resume", directory)
	got := identities(resumed.Records)
	want := identities(unbroken.Records)
	if resumed.code != 0 || !bytes.HasPrefix(wholeLines(), written) || !slices.Equal(got, want) {
		t.Errorf("exit code %d, %s; got\n%s\nwant\n%s", resumed.code, resumed.stderr, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	if again := ridgeline(t, "run", "--resume", directory); again.code != 0 || len(again.Records) != len(want) {
		t.Errorf("a finished run, resumed, gives exit code %d and %d records", again.code, len(again.Records))
	}
}
