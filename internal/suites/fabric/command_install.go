package fabric

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"ridgeline/internal/cluster"
	"ridgeline/internal/format/cvs"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/human"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric/install"
)

// installFlags are those of `ridgeline fabric install`.
type installFlags struct {
	config, dir, source, ref string
}

func newInstallCommand() suite.Command {
	f := new(installFlags)
	command := &cobra.Command{
		Use:   "install",
		Short: "Build perftest for the nodes' GPUs, and put it on every node",
		Long: "Build perftest on the head node, for ROCm or CUDA, and put it in <install_dir>/perftest/bin on every node.\n" +
			"With a config, do what its install_perf_package and install_system_packages ask.",
		Example: "  ridgeline fabric install --cluster cluster.json --config ibperf_config.json\n" +
			"  ridgeline fabric install --hosts 'gpu[01-16]' --install-dir /opt/tools --source ./perftest",
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	addConfigFlag(command, &f.config)
	flags.StringVar(&f.dir, "install-dir", "", "`folder` on the nodes, in place of the config's install_dir")
	flags.StringVar(&f.source, "source", install.Upstream, "a git `URL` for the head node to clone, or a folder on this machine")
	flags.StringVar(&f.ref, "ref", "", "the branch, tag or `commit` to build (default the repository's own)")
	return suite.Command{Command: command, Run: f.run, NodeFlagsOnly: true, SkipsUnreachable: true}
}

func (f *installFlags) run(ctx context.Context, session suite.Session) error {
	var job install.Job
	err := session.Validate(ctx, func() (err error) {
		job, err = f.job(ctx, session)
		return err
	})
	if err != nil {
		return err
	}
	// A launcher's tasks must meet even if there is nothing to install, since only task 0 knows that.
	hasWork := job.Packages || job.Perftest
	if !hasWork && session.Tasks() == 1 {
		return nil
	}
	workers := new(cluster.Pool)
	defer workers.Close()
	isCoordinator, err := session.Connect(ctx, workers)
	if err != nil || !isCoordinator || !hasWork {
		return err
	}
	outcomes, err := job.Run(ctx, workers)
	if err != nil {
		return err
	}

	var failed []string
	table := tabwriter.NewWriter(session.Stdout(), 0, 0, 2, ' ', 0)
	cell := func(text string) string { return human.Printable(strings.TrimSpace(text)) }
	for _, outcome := range outcomes {
		if outcome.Err != nil {
			failed = append(failed, outcome.Host)
			outcome.Done = "failed"
			outcome.Found = outcome.Err.Error()
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", cell(outcome.Host), outcome.Done, cell(outcome.Found))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if failed != nil {
		return fmt.Errorf("the install is incomplete on %s", hostlist.Compress(failed))
	}
	if job.Perftest {
		session.Log("perftest is in " + install.BinFolder(job.Dir))
	}
	return nil
}

// job works out what to install from the flags and the config. It contacts no node.
func (f *installFlags) job(ctx context.Context, session suite.Session) (job install.Job, err error) {
	nodes, err := session.Nodes(ctx)
	if err != nil {
		return job, err
	}
	job = install.Job{Perftest: true, Head: nodes.Head, Timeout: session.Options().Timeout, Notify: session.Log}
	if f.config != "" {
		config, err := suite.ReadInput(ctx, func() (cvs.Config, error) { return cvs.ReadConfig(f.config, nodes, "") })
		if err != nil {
			return job, err
		}
		session.Warn(config.Warnings...)
		if config.InstallPerftest == nil {
			return job, fmt.Errorf("%s has no ibperf.install_perf_package; set it to true or false", f.config)
		}
		job.Dir = config.InstallDir
		job.ROCmDir = config.ROCmDir
		job.RequireDmabuf = config.RequireDmabuf
		job.Perftest = *config.InstallPerftest
		job.Packages = config.InstallSystemPackages
	}
	if f.dir != "" {
		job.Dir = f.dir
	} else if job.Dir == "" {
		return job, errors.New("give --config or --install-dir, to say where perftest goes")
	}
	job.Dir, err = filepath.Abs(job.Dir)
	if err != nil {
		return job, err
	}
	if job.Packages && os.Getenv("SLURM_STEP_ID") != "" {
		job.Packages = false
		session.Log("inside a Slurm step, so no system packages are installed")
	}
	if c := nodes.Container; c != nil && c.Lifetime == cvs.PerRun {
		onlyPackages := job.Packages && !job.Perftest
		losesPerftest := job.Perftest && !inVolume(install.BinFolder(job.Dir), c.Volumes)
		if onlyPackages || losesPerftest {
			return job, fmt.Errorf("a per_run container would lose what is installed; "+
				"use the lifetime persistent, or build into a volume at %s", job.Dir)
		}
		if job.Packages {
			session.Warn("the system packages will be lost with the per_run container; the image must have perftest's libraries")
		}
	}
	if !job.Perftest {
		session.Log("install_perf_package is false, so perftest is not built")
		return job, nil
	}
	job.Source, err = install.OpenSource(f.source, f.ref)
	return job, err
}

// inVolume reports whether the path is in one of a container's volumes, which are SOURCE:TARGET[:OPTIONS]. A volume without a source
// does not count, since it is removed with its container.
func inVolume(path string, volumes []string) bool {
	return slices.ContainsFunc(volumes, func(volume string) bool {
		parts := strings.Split(volume, ":")
		return len(parts) > 1 && strings.HasPrefix(path+"/", filepath.Clean(parts[1])+"/")
	})
}
