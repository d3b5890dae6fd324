package cli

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
	"ridgeline/internal/cluster/launcher"
	"ridgeline/internal/format/cvs"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/suites/fabric/install"
)

type installFlags struct {
	measuringFlags
	config, dir, source, ref string
}

func (in *invocation) fabricInstallCommand() *cobra.Command {
	f := &installFlags{measuringFlags: measuringFlags{timeout: usualTimeout}}
	f.command = &cobra.Command{
		Use:   "install",
		Short: "Build perftest for the nodes' GPUs, and put it on every node",
		Long: "Build perftest on the head node, for ROCm or CUDA, and put it in <install_dir>/perftest/bin on every node.\n" +
			"With a config, do what its install_perf_package and install_system_packages ask.",
		Example: "  ridgeline fabric install --cluster cluster.json --config ibperf_config.json\n" +
			"  ridgeline fabric install --hosts 'gpu[01-16]' --install-dir /opt/tools --source ./perftest",
		Args: cobra.NoArgs,
		RunE: in.action(func(ctx context.Context, _ []string) error { return in.install(ctx, f) }),
	}
	flags := f.command.Flags()
	flags.SortFlags = false
	addConfigFlag(f.command, &f.config)
	flags.StringVar(&f.dir, "install-dir", "", "`folder` on the nodes, in place of the config's install_dir")
	flags.StringVar(&f.source, "source", install.Upstream, "a git `URL` for the head node to clone, or a folder on this machine")
	flags.StringVar(&f.ref, "ref", "", "the branch, tag or `commit` to build (default the repository's own)")
	flags.VarP(single("duration", &f.timeout, parseTimeout), "timeout", "T", "longest that one step may take; a bare number is seconds")
	f.addTo(f.command, in)
	f.lenient, in.measuring = true, append(in.measuring, &f.measuringFlags)
	return f.command
}

func (in *invocation) install(ctx context.Context, f *installFlags) error {
	var job install.Job
	task, _ := launcher.Detect(launcher.Getenv)
	err := readInTaskZero(ctx, task, func() (err error) { job, err = in.planInstall(ctx, f); return err })
	if err != nil || !job.Packages && !job.Perftest && task.Size == 1 {
		return err
	}
	workers := new(cluster.Pool)
	defer workers.Close()
	if coordinating, err := in.assemble(ctx, &f.measuringFlags, workers); err != nil || !coordinating || !job.Packages && !job.Perftest {
		return err
	}
	outcomes, err := job.Run(ctx, workers)
	if err != nil {
		return err
	}
	var failed []string
	table := tabwriter.NewWriter(in.stdout, 0, 0, 2, ' ', 0)
	for _, o := range outcomes {
		if o.Err != nil {
			failed, o.Done, o.Found = append(failed, o.Host), "failed", o.Err.Error()
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", oneLine(o.Host), o.Done, oneLine(o.Found))
	}
	if err := table.Flush(); err != nil {
		return err
	} else if failed != nil {
		return fmt.Errorf("the install is incomplete on %s", hostlist.Compress(failed))
	} else if job.Perftest {
		in.say("perftest is in " + install.BinFolder(job.Dir))
	}
	return nil
}

func (in *invocation) planInstall(ctx context.Context, f *installFlags) (job install.Job, err error) {
	nodes, err := f.listed(ctx)
	if err != nil {
		return job, err
	}
	job = install.Job{Perftest: true, Head: nodes.Head, Timeout: f.timeout, Say: in.say}
	if f.config != "" {
		config, err := readInput(ctx, func() (cvs.Config, error) { return cvs.ReadConfig(f.config, nodes, "") })
		if err != nil {
			return job, err
		}
		in.warn(config.Warnings...)
		if config.InstallPerftest == nil {
			return job, fmt.Errorf("%s has no ibperf.install_perf_package; set it to true or false", f.config)
		}
		job.Dir, job.ROCmDir, job.RequireDmabuf = config.InstallDir, config.ROCmDir, config.RequireDmabuf
		job.Perftest, job.Packages = *config.InstallPerftest, config.InstallSystemPackages
	}
	if f.dir != "" {
		job.Dir = f.dir
	} else if job.Dir == "" {
		return job, errors.New("give --config or --install-dir, to say where perftest goes")
	}
	if job.Dir, err = filepath.Abs(job.Dir); err != nil {
		return job, err
	}
	if job.Packages && os.Getenv("SLURM_STEP_ID") != "" {
		job.Packages = false
		in.say("inside a Slurm step, so no system packages are installed")
	}
	if c := nodes.Container; c != nil && c.Lifetime == cvs.PerRun {
		if !job.Perftest && job.Packages || job.Perftest && !inVolume(install.BinFolder(job.Dir), c.Volumes) {
			return job, fmt.Errorf("a per_run container would lose what is installed; use the lifetime persistent, or build into a volume at %s", job.Dir)
		} else if job.Packages {
			in.warn("the system packages will be lost with the per_run container; the image must have perftest's libraries")
		}
	}
	if !job.Perftest {
		in.say("install_perf_package is false, so perftest is not built")
		return job, nil
	}
	job.Source, err = install.OpenSource(f.source, f.ref)
	return job, err
}

// inVolume takes volumes as SOURCE:TARGET[:OPTIONS]. One without a source is removed with its container.
func inVolume(path string, volumes []string) bool {
	return slices.ContainsFunc(volumes, func(volume string) bool {
		parts := strings.Split(volume, ":")
		return len(parts) > 1 && strings.HasPrefix(path+"/", filepath.Clean(parts[1])+"/")
	})
}
