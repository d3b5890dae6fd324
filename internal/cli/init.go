package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"ridgeline/internal/starter"
	"ridgeline/internal/suite"
)

func (in *invocation) initCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "init KIND",
		Short: "Write a starting cluster file, config, expectations file, job script or health check",
		Long:  "Write a starting file, and say what to run next. No file is replaced without --force.",
		Example: "  ridgeline init cluster --hosts 'gpu[001-256]'                 # nodes that you reach over ssh\n" +
			"  ridgeline init sbatch --nodes 16 --gpus 8 --partition gpu     # Slurm\n" +
			"  ridgeline init prolog --expect expect.json                    # drain an unhealthy node before a job starts\n" +
			"  ridgeline init kubernetes --nodes 16 --image example.com/ridgeline:1",
		DisableFlagsInUseLine: true,
		// With an unknown kind, the error should name the kind, and not its flags.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(command *cobra.Command, args []string) error {
			var kinds []string
			for _, kind := range command.Commands() {
				kinds = append(kinds, kind.Name())
			}
			if len(args) > 0 {
				return fmt.Errorf("init has no kind %.60q; it writes %s", args[0], strings.Join(kinds, ", "))
			}
			if len(in.args) > 1 {
				return fmt.Errorf("init needs a kind before its flags: %s", strings.Join(kinds, ", "))
			}
			return command.Help()
		},
	}
	command.AddCommand(
		in.initClusterCommand(),
		in.initConfigCommand(),
		in.initExpectCommand(),
		in.initSbatchCommand(),
		in.initKubernetesCommand(),
	)
	command.AddCommand(in.initHealthCommands()...)
	return command
}

// A composer makes the file that `init` writes. It is given the file's path, for its next steps. Its errors are bad input.
type composer func(path string, args []string) (starter.File, error)

// initKind completes a subcommand of `init`. It adds --out and --force, and makes the command write the file that compose returns.
func (in *invocation) initKind(command *cobra.Command, defaultName string, compose composer) *cobra.Command {
	command.Flags().SortFlags = false
	out := command.Flags().String("out", defaultName, "`file` to write, or - for standard output")
	force := command.Flags().Bool("force", false, "replace the file if it exists")
	command.RunE = in.action(func(_ context.Context, args []string) error {
		path := *out
		if path == "" {
			return suite.BadInputf("--out names no file")
		}
		if path == "-" {
			path = defaultName
		} else if strings.HasPrefix(path, "-") {
			path = "./" + path // or the next command would take it for a flag
		}
		file, err := compose(path, args)
		if err != nil {
			return suite.BadInput{Cause: err}
		}
		if *out != "-" {
			if err := writeStarterFile(path, file, *force); err != nil {
				return unwritable(err)
			}
			printNextSteps(in.stdout, "Wrote "+path+".", file)
			return nil
		}
		if _, err := in.stdout.Write(file.Text); err != nil {
			return err
		}
		printNextSteps(in.stderr, "Keep this as "+path+".", file)
		return nil
	})
	return command
}

func printNextSteps(w io.Writer, headline string, file starter.File) {
	if file.Secret {
		headline += " It holds a new secret, and is for you alone to read."
	}
	fmt.Fprintln(w, oneLine(headline))
	for _, step := range file.Next {
		fmt.Fprintf(w, "\n%s\n", oneLine(step.Say))
		for _, line := range step.Lines {
			fmt.Fprintln(w, "    "+oneLine(line))
		}
	}
}

// writeStarterFile leaves the whole file or none. A replacement is a new file, so that a secret never gets the old one's mode.
func writeStarterFile(path string, file starter.File, force bool) error {
	draft := path
	if old, err := os.Lstat(path); err == nil {
		if !old.Mode().IsRegular() {
			return fmt.Errorf("%s is not a plain file; --out names one, or - for standard output", path)
		}
		if !force {
			return fmt.Errorf("%s exists; --force replaces it, and --out names another", path)
		}
		draft = filepath.Join(filepath.Dir(path), fmt.Sprint(".ridgeline-init-", os.Getpid()))
	}
	if err := writeViaDraft(draft, path, file); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}

// writeViaDraft creates draft, which must not exist, and renames it to path if the two differ.
func writeViaDraft(draft, path string, file starter.File) error {
	mode := fs.FileMode(0o666)
	if file.Secret {
		mode = 0o600
	} else if file.Executable {
		mode = 0o755
	}
	created, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = created.Write(file.Text)
	err = cmp.Or(err, created.Close())
	if err == nil && draft != path {
		err = os.Rename(draft, path)
	}
	if err != nil {
		os.Remove(draft)
	}
	return err
}
