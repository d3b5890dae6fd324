// Package starter generates the files that `ridgeline init` writes: a cluster file, a fabric configuration, a Slurm batch script,
// a Kubernetes Job, and health checks. The user's input is quoted for the file's language, or refused where that has no safe quoting.
package starter

import (
	"embed"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"text/template"
	"unicode"
	"unicode/utf8"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/partition"
	"ridgeline/internal/shell"
)

// A File is a generated file, with instructions for its use.
type File struct {
	Text []byte
	// Secret is set if only its owner may read it.
	Secret bool
	// Executable is set for a script that another program starts.
	Executable bool
	// Next are the steps that the user should take with the file, in order.
	Next []Step
}

// A Step is a sentence, and the shell lines that it introduces.
type Step struct {
	Say   string
	Lines []string
}

func step(sentence string, lines ...string) Step { return Step{sentence, lines} }

//go:embed templates
var sources embed.FS

func render(name string, data any) ([]byte, error) {
	templates := template.Must(template.New("").Funcs(template.FuncMap{
		"line":       func(args []string) string { return shell.Line(args...) },
		"word":       shell.Word,
		"quote":      quote,
		"name":       hostlist.Name,
		"mount":      mount,
		"unexpanded": unexpanded,
	}).ParseFS(sources, "templates/*"))
	var text strings.Builder
	err := templates.ExecuteTemplate(&text, name+".tmpl", data)
	return []byte(text.String()), err
}

// quote returns text as a JSON string. For text that has passed checkText, that is a YAML string too.
func quote(text string) (string, error) {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(text)
	return strings.TrimSpace(quoted.String()), err
}

// checkText refuses characters that cannot be printed. They could end a line of the file, or be invisible to its reader.
func checkText(what string, texts ...string) error {
	for _, text := range texts {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			return fmt.Errorf("%s %.60q has a character that cannot be printed", what, text)
		}
	}
	return nil
}

// A nameRule is the syntax of one kind of name.
type nameRule struct {
	// pattern is compiled only when it is needed. Counted repeats are slow to compile, which would delay the start of every worker.
	pattern string
	// description finishes the sentence "... is not".
	description string
}

func (rule nameRule) check(flag string, texts ...string) error {
	pattern := regexp.MustCompile(`^(?:` + rule.pattern + `)$`)
	for _, text := range texts {
		if !pattern.MatchString(text) {
			return fmt.Errorf("%s %.60q is not %s", flag, text, rule.description)
		}
	}
	return nil
}

func (rule nameRule) checkIfGiven(flag, text string) error {
	if text == "" {
		return nil
	}
	return rule.check(flag, text)
}

var imageRule = nameRule{`[A-Za-z0-9][\w.:/@+-]{0,400}`, "an image's name, such as registry.example.com/ridgeline:1"}

// expandHosts expands host lists. It keeps the first mention of each host, as the commands that measure do.
func expandHosts(lists []string) ([]string, error) {
	if lists == nil {
		return nil, nil
	}
	logins, err := hostlist.Expand(strings.Join(lists, ","))
	if err != nil {
		return nil, fmt.Errorf("--hosts: %w", err)
	}
	return partition.Firsts(logins, hostlist.Name), nil
}

// dockerBuildLine is the shell line that builds an image of that name.
func dockerBuildLine(image string, efa bool) string {
	line := "docker build -f deploy/Dockerfile"
	if efa {
		line += " --build-arg EFA=1"
	}
	return line + " " + shell.Line("-t", image, ".")
}
