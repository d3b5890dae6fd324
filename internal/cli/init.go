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
		Short: "Write a starting cluster file, config, expectations file or job script",
		Long:  "Write a starting file, and say what to run next. No file is replaced without --force.",
		Example: "  ridgeline init cluster --hosts 'gpu[001-256]'                 # nodes that you reach over ssh\n" +
			"  ridgeline init sbatch --nodes 16 --gpus 8 --partition gpu     # Slurm\n" +
			"  ridgeline init kubernetes --nodes 16 --image example.com/ridgeline:1",
		DisableFlagsInUseLine: true,
		// With a wrong kind, the kind is the news, not its flags.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(command *cobra.Command, args []string) error {
			var kinds []string
			for _, kind := range command.Commands() {
				kinds = append(kinds, kind.Name())
			}
			if len(args) > 0 {
				return fmt.Errorf("init has no kind %.60q; it writes %s", args[0], strings.Join(kinds, ", "))
			} else if len(in.args) > 1 {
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
	return command
}

// initKind makes a command write the file that compose gives it, by default under the usual name.
// Compose is told the file's path, for its next steps. Its errors are bad input.
func (in *invocation) initKind(command *cobra.Command, usual string, compose func(path string, args []string) (starter.File, error)) *cobra.Command {
	command.Flags().SortFlags = false
	out := command.Flags().String("out", usual, "`file` to write, or - for standard output")
	force := command.Flags().Bool("force", false, "replace the file if it exists")
	command.RunE = in.action(func(_ context.Context, args []string) error {
		path := *out
		if path == "" {
			return suite.BadInputf("--out names no file")
		} else if path == "-" {
			path = usual
		} else if strings.HasPrefix(path, "-") {
			path = "./" + path // or the next command would take it for a flag
		}
		file, err := compose(path, args)
		if err != nil {
			return suite.BadInput{Cause: err}
		}
		news, advice := "Wrote "+path+".", in.stdout
		if *out == "-" {
			news, advice = "Keep this as "+path+".", in.stderr
			_, err = in.stdout.Write(file.Text)
		} else if err = keepFile(path, file, *force); err != nil {
			err = unwritable(err)
		}
		if err == nil {
			advise(advice, news, file)
		}
		return err
	})
	return command
}

func advise(w io.Writer, news string, file starter.File) {
	if file.Secret {
		news += " It holds a new secret, and is for you alone to read."
	}
	fmt.Fprintln(w, oneLine(news))
	for _, step := range file.Next {
		fmt.Fprintf(w, "\n%s\n", oneLine(step.Say))
		for _, line := range step.Lines {
			fmt.Fprintln(w, "    "+oneLine(line))
		}
	}
}

// keepFile leaves the whole file or none. A replacement is a new file, so that a secret never gets the old one's mode.
func keepFile(path string, file starter.File, force bool) error {
	draft, mode := path, fs.FileMode(0o666)
	if file.Secret {
		mode = 0o600
	}
	if old, err := os.Lstat(path); err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; --out names one, or - for standard output", path)
	} else if err == nil && !force {
		return fmt.Errorf("%s exists; --force replaces it, and --out names another", path)
	} else if err == nil {
		draft = filepath.Join(filepath.Dir(path), fmt.Sprint(".ridgeline-init-", os.Getpid()))
	}
	made, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err == nil {
		_, err = made.Write(file.Text)
		if err = cmp.Or(err, made.Close()); err == nil && draft != path {
			err = os.Rename(draft, path)
		}
		if err != nil {
			os.Remove(draft)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}
