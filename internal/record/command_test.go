package record

import (
	"slices"
	"strings"
	"testing"
)

func manifestOf(line string) *Manifest { return &Manifest{Command: strings.Fields(line)} }

func TestSubcommand(t *testing.T) {
	for _, c := range []struct{ line, subcommand, arguments string }{
		{"ridgeline run --quick", "run", "--quick"},
		{"ridgeline --out=x run", "run", "--out=x"},
		{"ridgeline --out fabric run --quick", "run", "--out fabric --quick"},
		{"ridgeline --out run run", "run", "--out run"},
		{"ridgeline -T 5 -b8 collective all_reduce", "collective", "-T 5 -b8 all_reduce"},
		{"ridgeline --quick --json run", "run", "--quick --json"},
		{"ridgeline", "", ""},
		{"mpirun all_reduce_perf", "", ""},
	} {
		m := manifestOf(c.line)
		if got := strings.Join(m.Arguments(), " "); m.Subcommand() != c.subcommand || got != c.arguments {
			t.Errorf("%s: got %q with %q", c.line, m.Subcommand(), got)
		}
	}
}

func TestFlag(t *testing.T) {
	m := manifestOf("ridgeline --hosts=a run --hosts b --hostsx c --quick --json --json=false --env A=1 --env=NCCL_ALGO=Ring")
	for name, want := range map[string][]string{"hosts": {"a", "b"}, "env": {"A", "NCCL_ALGO=Ring"}, "cluster": nil} {
		if got := m.Flag(name); !slices.Equal(got, want) {
			t.Errorf("--%s is %q, want %q", name, got, want)
		}
	}
	if !m.Switch("quick") || m.Switch("json") || m.Switch("plan") {
		t.Error("only --quick is on")
	}
	var none *Manifest
	if none.Subcommand() != "" || none.Flag("hosts") != nil || none.Switch("quick") || none.RedactedCommand() != nil {
		t.Error("a run without a manifest has a command")
	}
}

func TestRedactedCommand(t *testing.T) {
	for setting, want := range map[string]string{
		"HF_TOKEN=abc":           "HF_TOKEN",
		"PROXY=http://u:p@h?a=b": "PROXY",
		"HF_TOKEN":               "HF_TOKEN",
		"EMPTY=":                 "EMPTY=",
		"NCCL_DEBUG=INFO":        "NCCL_DEBUG=INFO",
		"CUDA_VISIBLE_DEVICES=1": "CUDA_VISIBLE_DEVICES=1",
		"NCCL_API_KEY=abc":       "NCCL_API_KEY",
		"NCCL_Password=abc":      "NCCL_Password",
		"UCX_SECRET=abc":         "UCX_SECRET",
		"MY_NCCL_DEBUG=abc":      "MY_NCCL_DEBUG",
	} {
		for _, flag := range []string{"--env ", "--env="} {
			line := "ridgeline run " + flag + setting + " --out a=b"
			m := manifestOf(line)
			if got := strings.Join(m.RedactedCommand(), " "); got != "ridgeline run "+flag+want+" --out a=b" {
				t.Errorf("%s became %s", line, got)
			}
			if strings.Join(m.Command, " ") != line {
				t.Errorf("%s was altered in place", line)
			}
		}
	}
}
