package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

func addConfigFlag(command *cobra.Command, path *string) {
	command.Flags().StringVar(path, "config", "", "a CVS IB Perf config `file`")
}

func addToleranceFlag(command *cobra.Command, share *float64) {
	command.Flags().Var(single("percent", share, func(text string) (float64, error) {
		percent, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "%")), 64)
		if err != nil || !(percent >= 1 && percent <= 90) {
			return 0, errors.New("it must be from 1% to 90%")
		}
		return percent / 100, nil
	}), "tolerance", "how far under the fleet's median a link may be (default 10%)")
}

func parseDuration(text string) (time.Duration, error) {
	duration, err := parseSeconds(text)
	if err != nil || duration < 10*time.Millisecond || duration > 24*time.Hour {
		return 0, errors.New("it must be from 10ms to 24h, such as 500ms or 10s")
	}
	return duration, nil
}

func parseName(text string) (string, error) {
	if text == "" {
		return "", errors.New("a name is empty")
	}
	return text, nil
}
