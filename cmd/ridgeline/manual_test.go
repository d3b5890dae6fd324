package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/cli"
)

// This file checks the manual's commands and links without running anything. guides_linux_test.go runs the commands.

// A page is a Markdown file of the manual.
type page struct{ path, text string }

// readPages returns the pages that match patterns, which are relative to the repository.
func readPages(t *testing.T, patterns ...string) (pages []page) {
	t.Helper()
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join("../..", pattern))
		if len(paths) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			check(t, err)
			pages = append(pages, page{path, string(text)})
		}
	}
	return pages
}

var (
	wholeManual = []string{"*.md", "docs/*.md", "docs/guides/*.md"}

	fencedBlock    = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	indentedBlock  = regexp.MustCompile(`\n\n    \S.*`)
	ridgelineWords = regexp.MustCompile(`(?:^|[ /])ridgeline ([^>|#]+)`)
	markdownLink   = regexp.MustCompile(`(?:\]\(|src=")([^)"#]*)(?:#([^)]*))?[)"]`)
	heading        = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchors   = regexp.MustCompile(`[^\w -]`)
)

// commands returns every line of the page's sh blocks, and the lines after "$ " in its console blocks.
// A block whose language is not stated fails the test, since its commands would be missed.
func (p page) commands(t *testing.T) (lines []string) {
	t.Helper()
	if block := indentedBlock.FindString(p.prose()); block != "" {
		t.Errorf("%s: put this in a fenced block: %s", p.path, block)
	}
	for _, block := range fencedBlock.FindAllStringSubmatch(p.text, -1) {
		language := block[1]
		if !slices.Contains([]string{"sh", "console", "json", "text"}, language) {
			t.Errorf("%s has a block in the language %q", p.path, language)
		}
		for line := range strings.Lines(block[2]) {
			line, hasPrompt := strings.CutPrefix(strings.TrimSpace(line), "$ ")
			if language == "sh" || hasPrompt {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// prose returns the page without its fenced blocks.
func (p page) prose() string { return fencedBlock.ReplaceAllString(p.text, "") }

// anchors returns the names that GitHub gives the page's headings.
func (p page) anchors() (names []string) {
	for _, match := range heading.FindAllStringSubmatch(p.prose(), -1) {
		name := notInAnchors.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}

func TestTheManualsCommandsParse(t *testing.T) {
	parsed := 0
	for _, p := range readPages(t, wholeManual...) {
		for _, line := range p.commands(t) {
			match := ridgelineWords.FindStringSubmatch(line)
			if match == nil {
				continue
			}
			words, err := exec.Command("sh", "-fc", `printf '%s\n' `+match[1]).Output()
			check(t, err)
			command, args, err := cli.Commands().Find(strings.Split(strings.TrimSpace(string(words)), "\n"))
			if err := cmp.Or(err, command.ParseFlags(args), command.ValidateArgs(command.Flags().Args())); err != nil {
				t.Errorf("%s: %s: %v", p.path, line, err)
			}
			parsed++
		}
	}
	if parsed == 0 {
		t.Error("the manual has no commands")
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, p := range readPages(t, wholeManual...) {
		for _, link := range markdownLink.FindAllStringSubmatch(p.prose(), -1) {
			file, anchor := link[1], link[2]
			if strings.HasPrefix(file, "https://") {
				continue
			}
			target := filepath.Join(filepath.Dir(p.path), cmp.Or(file, filepath.Base(p.path)))
			text, err := os.ReadFile(target)
			if err != nil {
				t.Errorf("%s: %v", p.path, err)
			} else if anchor != "" && !slices.Contains(page{target, string(text)}.anchors(), anchor) {
				t.Errorf("%s links to #%s, which %s lacks", p.path, anchor, target)
			}
		}
	}
}
