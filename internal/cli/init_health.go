package cli

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"ridgeline/internal/flagvalue"
	"ridgeline/internal/starter"
)

// This file has the subcommands of `init` that write a health check for Slurm, NHC or Kubernetes.

// healthFlags are those of `health` that a generated check passes on.
type healthFlags struct {
	expect, load string
	excluded     []string
}

// addTo adds the flags to a command. withLoad is set only for a check that runs before a job, when the GPUs are idle.
func (h *healthFlags) addTo(command *cobra.Command, withLoad bool) {
	flags := command.Flags()
	addExpectFlag(command, &h.expect)
	flags.StringSliceVar(&h.excluded, "exclude-nic", nil, "leave out these `ports` or interfaces, which are meant to be unused")
	if withLoad {
		flags.StringVar(&h.load, "load", "", "also load the GPUs, within this `duration` in all")
	}
}

// healthCheck returns the `health` command that a generated check runs.
// It validates the flags now, since a check with a bad flag would pass every node.
func (in *invocation) healthCheck(root *cobra.Command, h healthFlags) (check starter.HealthCheck, err error) {
	if h.load != "" {
		check.Flags = append(check.Flags, "--load="+h.load)
	}
	for _, port := range h.excluded {
		check.Flags = append(check.Flags, "--exclude-nic="+port)
	}
	if _, err := in.jobCommand(root, append([]string{"health"}, check.Flags...)); err != nil || h.expect == "" {
		return check, err
	}
	if _, err := readExpectations(context.Background(), h.expect); err != nil {
		return check, err
	}
	check.Expect, err = filepath.Abs(h.expect)
	return check, err
}

func (in *invocation) initHealthCommands() []*cobra.Command {
	prolog := &cobra.Command{Use: "prolog", Short: "A Slurm prolog, which drains an unhealthy node before a job starts on it"}
	periodic := &cobra.Command{
		Use:     "healthcheck",
		Aliases: []string{"health-check", "healthcheckprogram"},
		Short:   "A HealthCheckProgram for Slurm, which drains a node when it becomes unhealthy",
	}
	nhc := &cobra.Command{Use: "nhc", Short: "A check for LBNL's Node Health Check"}
	return []*cobra.Command{
		in.initHealthScript(prolog, "ridgeline-prolog.sh", true, starter.HealthScript.Prolog),
		in.initHealthScript(periodic, "ridgeline-healthcheck.sh", false, starter.HealthScript.HealthCheckProgram),
		in.initHealthScript(nhc, "ridgeline.nhc", false, starter.HealthScript.NHC),
		in.initInitContainerCommand(),
	}
}

func (in *invocation) initHealthScript(
	command *cobra.Command, defaultName string, withLoad bool, compose func(starter.HealthScript, string) (starter.File, error),
) *cobra.Command {
	var flags healthFlags
	var script starter.HealthScript
	command.Args = cobra.NoArgs
	flags.addTo(command, withLoad)
	command.Flags().StringVar(&script.Program, "program", "", "Ridgeline's `path` on the nodes (default this program's)")
	return in.initKind(command, defaultName, func(path string, _ []string) (f starter.File, err error) {
		script.HealthCheck, err = in.healthCheck(command.Root(), flags)
		if err != nil {
			return f, err
		}
		script.Program, err = programPath(script.Program)
		if err != nil {
			return f, err
		}
		script.Program = cmp.Or(script.Program, "ridgeline")
		if scontrol, err := exec.LookPath("scontrol"); err == nil {
			script.SlurmFolder = filepath.Dir(scontrol)
		}
		script.SlurmConf = os.Getenv("SLURM_CONF")
		return compose(script, path)
	})
}

func (in *invocation) initInitContainerCommand() *cobra.Command {
	var flags healthFlags
	container := starter.InitContainer{GPUs: 8}
	command := &cobra.Command{
		Use:   "init-container",
		Short: "An init container for Kubernetes, which keeps a pod from starting on an unhealthy node",
		Args:  cobra.NoArgs,
	}
	flags.addTo(command, true)
	command.Flags().StringVar(&container.Image, "image", "ridgeline:"+releaseNumber(), "an `image` with sh and ridgeline on its PATH")
	command.Flags().Var(flagvalue.Int(&container.GPUs, 0, 1024), "gpus", "GPUs of the pod")
	command.Flags().StringVar(&container.GPUResource, "gpu-resource", "nvidia.com/gpu", "the GPUs' resource `name`")
	command.Flags().BoolVar(&container.Privileged, "privileged", false, "let it read the kernel log, and every GPU of the node")
	return in.initKind(command, "ridgeline-init-container.yaml", func(path string, _ []string) (f starter.File, err error) {
		container.HealthCheck, err = in.healthCheck(command.Root(), flags)
		if err != nil {
			return f, err
		}
		return container.File(path)
	})
}
