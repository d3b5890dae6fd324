package judge

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ridgeline/internal/result"
)

// describe names a record's case in a few words.
func describe(r result.Record) string {
	words := []string{r.Case}
	params := []string{"unit", "dtype", "regime"}
	switch {
	case r.Params.Text("level") != "":
		params = []string{"level", "traffic"}
	case r.Case != result.Peak:
		words, params = append(words, r.Impl), []string{"dtype", "pattern", "matrix", "size", "bytes"}
	}
	for _, name := range params {
		words = append(words, r.Params.Text(name))
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// reproduce returns the command that measures a record's case again, on its host.
func reproduce(run result.Run, r result.Record) string {
	if r.Suite != result.Roofline {
		return ""
	}
	command := "ridgeline roofline"
	flag := func(name, value string) {
		if value != "" {
			command += " --" + name + " " + shellWord(value)
		}
	}
	flag("device", r.At.Device)
	if r.At.Device == "cpu" {
		flag("threads", r.Params.Text("threads"))
	}
	if r.Case == result.Peak {
		// Every ceiling is measured before any kernel, and the sustained ones before a GEMM.
		flag("kernel", "gemm")
		flag("impl", "tuned")
	} else {
		flag("kernel", r.Case)
		flag("impl", r.Impl)
		flag("dtype", r.Params.Text("dtype"))
		flag("pattern", r.Params.Text("pattern"))
		switch {
		case r.Params.Text("matrix") != "":
			flag("matrix", r.Params.Text("matrix"))
		case r.Case == "gemv" && r.Params.Text("rows") != "":
			flag("shape", r.Params.Text("rows")+","+r.Params.Text("cols"))
		default:
			flag("size", r.Params.Text("size"))
		}
		if r.Params.Text("cache") == "cold" {
			command += " --cold"
		}
	}
	if run.Manifest != nil {
		flag("seed", fmt.Sprint(run.Manifest.Seed))
	}
	return command
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_.,:/+-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
