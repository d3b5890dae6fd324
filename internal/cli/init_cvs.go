package cli

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ridgeline/internal/flagvalue"
	"ridgeline/internal/starter"
)

func (in *invocation) initClusterCommand() *cobra.Command {
	var c starter.Cluster
	command := &cobra.Command{
		Use:     "cluster",
		Short:   "A cluster file in CVS's format, for nodes that you reach over ssh",
		Example: "  ridgeline init cluster --hosts 'gpu[001-256]' --user admin",
		Args:    cobra.NoArgs,
	}
	flags := command.Flags()
	flags.StringArrayVar(&c.Hosts, "hosts", nil, "the `nodes`, such as 'gpu[01-64],login2'")
	flags.StringVar(&c.User, "user", "", "the `login` on the nodes (default what ssh would use)")
	flags.StringVar(&c.KeyFile, "key", "", "a private key's `file` (default what ssh would use)")
	flags.StringVar(&c.Image, "image", "", "work in a container of this `image` on each node")
	return in.initKind(command, "cluster.json", func(path string, _ []string) (f starter.File, err error) {
		if c.KeyFile != "" && !strings.HasPrefix(c.KeyFile, "~") {
			c.KeyFile, err = filepath.Abs(c.KeyFile)
			if err != nil {
				return f, err
			}
		}
		return c.File(path)
	})
}

func (in *invocation) initConfigCommand() *cobra.Command {
	var c starter.Config
	command := &cobra.Command{
		Use:     "config",
		Short:   "A config in CVS's format, for the fabric's tests, sizes and thresholds",
		Example: "  ridgeline init config --min-gbit 720",
		Args:    cobra.NoArgs,
	}
	flags := command.Flags()
	flags.StringVar(&c.InstallDir, "install-dir", "{home}", "the nodes' `folder` where perftest is, or will be installed")
	flags.Var(flagvalue.Single("Gbit/s", &c.MinGbit, func(text string) (float64, error) {
		rate, err := strconv.ParseFloat(text, 64)
		if err != nil || !(rate >= 0.001 && rate <= 1e5) {
			return 0, errors.New("it must be from 0.001 to 100000, such as 720 for a port of 400 Gbit/s")
		}
		return rate, nil
	}), "min-gbit", "fail a rail whose ib_write_bw at 64K is under this, both directions summed")
	return in.initKind(command, "ibperf_config.json", func(path string, _ []string) (starter.File, error) { return c.File(path) })
}
