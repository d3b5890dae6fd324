// Manpages writes a manual page for each of the program's commands into a folder.
// Cobra's own generator is not used: it shows a flag whose default is worked out later as --size=0, and reads help as Markdown.
//
//	go run ./deploy/manpages FOLDER VERSION DATE
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ridgeline/internal/cli"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: manpages FOLDER VERSION DATE")
	}
	folder, version, date := os.Args[1], os.Args[2], os.Args[3]
	for _, command := range withSubcommands(cli.Commands()) {
		path := filepath.Join(folder, pageName(command)+".1")
		if err := os.WriteFile(path, []byte(page(command, version, date)), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// withSubcommands returns a command and all below it that users see.
func withSubcommands(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, subcommand := range command.Commands() {
		if subcommand.IsAvailableCommand() {
			all = append(all, withSubcommands(subcommand)...)
		}
	}
	return all
}

func pageName(command *cobra.Command) string {
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}

// page returns a command's help in the macros of man(7).
func page(command *cobra.Command, version, date string) string {
	command.InitDefaultHelpFlag()
	command.InitDefaultVersionFlag()
	var b strings.Builder
	fmt.Fprintf(&b, ".TH %s 1 %s \"Ridgeline %s\" \"Ridgeline manual\"\n", strings.ToUpper(pageName(command)), date, version)
	b.WriteString(".nh\n.ad l\n") // no hyphenation, which would split flags
	fmt.Fprintf(&b, ".SH NAME\n%s \\- %s\n", escape(pageName(command)), escape(command.Short))
	fmt.Fprintf(&b, ".SH SYNOPSIS\n%s\n", escape(command.UseLine()))
	if command.HasAvailableSubCommands() {
		fmt.Fprintf(&b, ".br\n%s COMMAND\n", escape(command.CommandPath()))
	}
	if command.Long != "" {
		b.WriteString(".SH DESCRIPTION\n")
		writeText(&b, command.Long)
	}
	if command.HasAvailableSubCommands() {
		b.WriteString(".SH COMMANDS\n")
	}
	for _, subcommand := range command.Commands() {
		if subcommand.IsAvailableCommand() {
			fmt.Fprintf(&b, ".TP\n.BR %s (1)\n%s\n", escape(pageName(subcommand)), escape(subcommand.Short))
		}
	}
	b.WriteString(".SH OPTIONS\n")
	for _, flags := range []*pflag.FlagSet{command.LocalFlags(), command.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) { writeFlag(&b, flag) })
	}
	if command.Example != "" {
		b.WriteString(".SH EXAMPLES\n")
		writeText(&b, command.Example)
	}
	b.WriteString(".SH SEE ALSO\n")
	if command.HasParent() {
		fmt.Fprintf(&b, ".BR %s (1)\n.PP\n", escape(pageName(command.Parent())))
	}
	b.WriteString("The guides and the reference are in /usr/share/doc/ridgeline.\n")
	return b.String()
}

// writeText writes paragraphs. One that is indented, such as a list of commands, keeps its lines.
func writeText(b *strings.Builder, text string) {
	isIndented := func(line string) bool { return strings.HasPrefix(line, " ") || strings.HasPrefix(line, "\t") }
	for paragraph := range strings.SplitSeq(strings.Trim(text, "\n"), "\n\n") {
		if slices.ContainsFunc(strings.Split(paragraph, "\n"), isIndented) {
			fmt.Fprintf(b, ".PP\n.nf\n%s\n.fi\n", escape(paragraph))
		} else {
			fmt.Fprintf(b, ".PP\n%s\n", escape(paragraph))
		}
	}
}

// writeFlag writes a flag as --help does, with its placeholder and default.
func writeFlag(b *strings.Builder, flag *pflag.Flag) {
	if flag.Hidden {
		return
	}
	alone := pflag.NewFlagSet("", pflag.ContinueOnError)
	alone.AddFlag(flag)
	names, usage, _ := strings.Cut(strings.TrimSpace(alone.FlagUsages()), "  ")
	fmt.Fprintf(b, ".TP\n\\fB%s\\fR\n%s\n", escape(names), escape(strings.TrimSpace(usage)))
}

// escaper keeps troff from reading a character as a request, or from changing one that a user may paste into a shell.
var escaper = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "^", `\(ha`, "~", `\(ti`, "\n.", "\n\\&.")

func escape(text string) string { return escaper.Replace("\n" + text)[1:] }
