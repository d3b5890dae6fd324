package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"ridgeline/internal/device"
	"ridgeline/internal/worker"
)

// measuringFlags are shared by the commands that measure.
type measuringFlags struct {
	command   *cobra.Command
	selection worker.Selection
	seed      uint64
	timeout   time.Duration
	out       string
	json      bool
	// resume is the folder of a run to go on with, and retest that of one whose failures to repeat.
	resume, retest string
	nodeFlags
}

const usualTimeout = 10 * time.Minute

func (in *invocation) addMeasuringFlags(command *cobra.Command, usualDevices string) *measuringFlags {
	f := &measuringFlags{command: command, timeout: usualTimeout}
	in.measuring = append(in.measuring, f)
	flags := command.Flags()
	flags.SortFlags = false
	flags.Var(list[string]{&f.selection.Devices, "list", true, func(name string) (string, error) {
		if !worker.IsDeviceName(name) {
			return "", fmt.Errorf("%q is not cpu, cuda or cuda:N, where N is an index, a PCI address or a UUID", name)
		}
		return name, nil
	}}, "device", "cpu, cuda or cuda:N (default "+usualDevices+")")
	complete(command, "device", device.CPU, device.CUDA, device.CUDA+":0")
	flags.Uint64Var(&f.seed, "seed", 1, "seed of the random inputs")
	flags.VarP(single("duration", &f.timeout, parseTimeout), "timeout", "T", "longest that one case may take; a bare number is seconds")
	addOutputFlags(command, &f.out, &f.json)
	f.nodeFlags.addTo(command, in)
	flags.StringVar(&f.only, "only", "", "take just these `nodes` of the cluster file")
	return f
}

// parseTimeout also reads nccl-tests' seconds, where 0 leaves the choice to us.
func parseTimeout(text string) (time.Duration, error) {
	if text == "0" {
		return usualTimeout, nil
	}
	timeout, err := parseSeconds(text)
	if err != nil || timeout <= 0 {
		return 0, errors.New("--timeout must be above zero, such as 90s or 10m")
	}
	return timeout, nil
}
