package flagvalue

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// AddInterface adds --interface, for a command that sends traffic between nodes.
func AddInterface(command *cobra.Command, name *string) {
	command.Flags().StringVar(name, "interface", "",
		"the network `interface` between nodes (default NCCL's choice; for CPU ranks, where each was reached)")
}

// AddTolerance adds --tolerance, which is given as a percentage and stored as a fraction.
func AddTolerance(command *cobra.Command, fraction *float64) {
	command.Flags().Var(Single("percent", fraction, parseTolerance), "tolerance",
		"how far under the fleet's median a link may be (default 10%)")
}

func parseTolerance(text string) (float64, error) {
	percent, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "%")), 64)
	inRange := percent >= 1 && percent <= 90
	if err != nil || !inRange {
		return 0, errors.New("it must be from 1% to 90%")
	}
	return percent / 100, nil
}
