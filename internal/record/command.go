package record

import (
	"slices"
	"strconv"
	"strings"
)

// A SlurmJob is what it takes to ask Slurm for a run's nodes again.
type SlurmJob struct {
	Partition   string `json:"partition,omitempty"`
	Account     string `json:"account,omitempty"`
	GPUsPerNode int    `json:"gpus_per_node,omitempty"`
}

// Subcommand returns the run's command, such as "run" or "fabric", whichever flags stand before it.
// It is empty where there is no manifest.
func (m *Manifest) Subcommand() string {
	name, _ := m.splitCommand()
	return name
}

// Arguments returns the redacted command line without the program and the subcommand.
func (m *Manifest) Arguments() []string {
	_, arguments := m.splitCommand()
	return arguments
}

// splitCommand finds the subcommand as cobra does, which takes every flag before it to have a value.
func (m *Manifest) splitCommand() (subcommand string, arguments []string) {
	words := m.RedactedCommand()
	if len(words) == 0 || words[0] != "ridgeline" {
		return "", nil
	}
	words = words[1:]
	for i := 0; i < len(words); i++ {
		word := words[i]
		if word != "" && !strings.HasPrefix(word, "-") {
			return word, slices.Delete(words, i, i+1)
		}
		isBareFlag := strings.HasPrefix(word, "--") || len(word) == 2
		if isBareFlag && !strings.Contains(word, "=") {
			i++
		}
	}
	return "", words
}

// Flag returns each value that the long flag was given, as "--name value" or "--name=value". Those of --env are redacted.
// Use Switch for a flag that takes no value.
func (m *Manifest) Flag(name string) (values []string) {
	words := m.Arguments()
	for i, word := range words {
		if value, joined := strings.CutPrefix(word, "--"+name+"="); joined {
			values = append(values, value)
		} else if word == "--"+name && i+1 < len(words) {
			values = append(values, words[i+1])
		}
	}
	return values
}

// Switch reports whether a long flag that takes no value, such as --quick, was on.
func (m *Manifest) Switch(name string) (on bool) {
	for _, word := range m.Arguments() {
		if word == "--"+name {
			on = true
		} else if value, joined := strings.CutPrefix(word, "--"+name+"="); joined {
			on, _ = strconv.ParseBool(value) // the run has accepted it
		}
	}
	return on
}

// RedactedCommand returns the command line as it may be stored or shown. Older runs hold values in Command that it leaves out.
func (m *Manifest) RedactedCommand() []string {
	if m == nil {
		return nil
	}
	return RedactCommand(m.Command)
}

// RedactCommand returns a copy of a command line in which each --env NAME=VALUE is --env NAME, unless NAME is a public setting.
// The copy does the same as the original where NAME is exported.
func RedactCommand(words []string) []string {
	redacted := slices.Clone(words)
	for i, word := range words {
		if i > 0 && words[i-1] == "--env" {
			redacted[i] = redactSetting(word)
		} else if setting, joined := strings.CutPrefix(word, "--env="); joined {
			redacted[i] = "--env=" + redactSetting(setting)
		}
	}
	return redacted
}

func redactSetting(setting string) string {
	name, value, _ := strings.Cut(setting, "=")
	if value == "" || IsPublicSetting(name) {
		return setting
	}
	return name
}

var (
	publicPrefixes = []string{"NCCL_", "RCCL_", "NVSHMEM_", "CUDA_", "UCX_", "FI_", "OFI_NCCL_", "MLX5_", "OMP_"}
	publicNames    = []string{
		"PATH", "LD_LIBRARY_PATH", "RIDGELINE_NCCL", "RIDGELINE_NVSHMEM", "RIDGELINE_PYTHON", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
	}
	secretWords = []string{"SECRET", "TOKEN", "KEY", "PASSW", "PASSPHRASE", "CREDENTIAL", "AUTH"}
)

// IsPublicSetting reports whether the value of an environment variable may be stored and shown.
// It must be a known setting, with a name that does not suggest a secret.
func IsPublicSetting(name string) bool {
	known := slices.Contains(publicNames, name) ||
		slices.ContainsFunc(publicPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	secret := slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(strings.ToUpper(name), word) })
	return known && !secret
}
