package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/shell"
)

// describe names a record's case in a few words.
func describe(r result.Record) string {
	words := []string{r.Case}
	params := []string{"unit", "dtype", "regime"}
	switch {
	case r.Suite == result.MoE:
		return describeMoE(r)
	case r.Suite == result.Distance:
		return describeDistance(r)
	case r.Suite == result.BurnIn:
		return describeBurnIn(r)
	case r.Suite == result.Collective && r.Params.Text("in_place") == "true":
		words, params = append(words, "in place"), []string{"dtype", "bytes"}
	case r.Suite == result.GroupedGEMM:
		words, params = append(words, r.Impl, r.GroupedShape()), []string{result.ParamRecipe}
	case r.OnLink():
		return route(&r) + ", " + pointName(&r)
	case r.Params.Text("level") != "":
		params = []string{"level", "traffic"}
	case r.Case != result.Peak:
		words, params = append(words, r.Impl), []string{"dtype", "pattern", "matrix", "size", "bytes"}
	}
	for _, name := range params {
		words = append(words, r.Params.Text(name))
	}
	if group := r.Params.Text("group"); group != "" {
		words = append(words, fmt.Sprintf("in group %s, which starts on %v", group, r.At))
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// A commandLine is built so that it can be pasted.
type commandLine struct{ text string }

// flag leaves out one that has no value.
func (c *commandLine) flag(name, value string) {
	if value != "" {
		c.text += " --" + name + " " + shell.Word(value)
	}
}

// reproduce returns the command that measures a record's case again: from where the run was started, and a collective's
// under the same launcher.
func reproduce(run result.Run, r result.Record) string {
	if r.Case == result.Unknown {
		return ""
	}
	command := &commandLine{"ridgeline " + r.Suite}
	switch r.Suite {
	case result.Roofline:
		command.roofline(r)
	case result.GroupedGEMM:
		command.grouped(r)
	case result.Collective:
		command.collective(r, run.Manifest)
	case result.MoE:
		command.moe(r, run.Manifest)
	case result.Distance:
		command.distance(r, run.Manifest)
	case result.BurnIn:
		command.burnIn(r, run.Manifest)
	case result.Fabric:
		f := fabric{records: run.Records, manifest: *cmp.Or(run.Manifest, new(result.Manifest))}
		return f.command(&r, blamed(r))
	default:
		return ""
	}
	if r.Suite != result.Collective && r.Suite != result.MoE {
		command.onHost(run.Manifest, r.At.Host)
	}
	if run.Manifest != nil {
		command.flag("seed", fmt.Sprint(run.Manifest.Seed))
	} else {
		command.flag("seed", r.Params.Text(result.ParamSeed))
	}
	return command.text
}

// onHost sends a command to one node of a fleet, by the way that the run reached it.
func (c *commandLine) onHost(manifest *result.Manifest, host string) {
	if manifest == nil {
		return
	}
	if given := givenFlags(manifest.Command); len(manifest.Inventory) > 1 || given["hosts"] != nil || given["cluster"] != nil {
		c.flag("hosts", host)
		c.repeat(given, "ssh-config", "agent-binary", "env")
	}
}

func (c *commandLine) collective(r result.Record, manifest *result.Manifest) {
	if r.Case == string(op.Swap) {
		r.Case, r.Params = string(op.SendRecv), nil // which ends in the same probes
	}
	c.text += " " + shell.Word(r.Case)
	for _, word := range strings.Fields(r.Details[result.DetailCommand]) {
		c.text += " " + shell.Word(word)
	}
	if bytes, known := r.Params.Int("bytes"); known {
		c.text += fmt.Sprintf(" -b %d -e %[1]d", max(bytes, 1))
		if least, given := r.Metrics[result.ExpectedBusBW]; given {
			c.text += fmt.Sprintf(" --min-busbw %d=%g", bytes, least)
		}
	}
	c.flag("datatype", r.Params.Text("dtype"))
	if r.Params.Text("op") != "none" {
		c.flag("op", r.Params.Text("op"))
	}
	c.flag("root", r.Params.Text("root"))
	c.flag("split", r.Params.Text("split"))
	c.flag("average", map[string]string{"rank0": "0", "mean": "1", "min": "2"}[r.Params.Text("average")])
	c.flag("cudagraph", r.Params.Text("graph"))
	if c.flag("hosts", r.Details[result.DetailHosts]); manifest == nil {
		return
	} else if r.Details[result.DetailHosts] == "" {
		c.repeat(givenFlags(manifest.Command), "hosts", "cluster", "only")
	}
	c.repeat(givenFlags(manifest.Command), "ssh-config", "agent-binary", "env", "interface")
}

// givenFlags has the values of a command line's long flags. That of a switch is whatever follows it.
func givenFlags(command []string) map[string][]string {
	given := map[string][]string{}
	for i, word := range command {
		name, value, joined := strings.Cut(word, "=")
		if !joined && i+1 < len(command) {
			value = command[i+1]
		}
		if name, long := strings.CutPrefix(name, "--"); long {
			given[name] = append(given[name], value)
		}
	}
	return given
}

func (c *commandLine) repeat(given map[string][]string, names ...string) {
	for _, name := range names {
		for _, value := range given[name] {
			c.flag(name, value)
		}
	}
}

func (c *commandLine) roofline(r result.Record) {
	flag := c.flag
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
			c.text += " --cold"
		}
	}
}
