package perftest

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
)

// jsonMember matches one key and its value. Before 24.01 the file is not valid JSON, and some forms still are not.
var jsonMember = regexp.MustCompile(`"?([\w.]+)"?\s*:\s*"?([^\s",{}]+)`)

// testNameToTitle replaces underscores with spaces, but for those that the banner's title has too.
var testNameToTitle = strings.NewReplacer("RDMA_", "RDMA_", "_imm", "_imm", "_", " ")

// ReadJSON reads what --out_json writes. It rebuilds the text that the tool printed, so that both go through one parser.
func ReadJSON(text string) (Test, error) {
	values := map[string]string{}
	for _, found := range jsonMember.FindAllStringSubmatch(text, 256) {
		values[found[1]] = found[2]
	}
	var table strings.Builder
	name := testNameToTitle.Replace(values["test"])
	fmt.Fprintf(&table, "%s\nDual-port : OFF Device : %s\nNumber of qps : %s\n", name, values["Device"], values["Number_of_qps"])
	for _, kind := range []string{"CUDA", "ROCm"} {
		fmt.Fprintf(&table, "Use %s memory : %s\n", kind, values["Use_"+kind+"_memory"])
	}
	var headings, cells []string
	for _, c := range []struct{ key, heading string }{
		{"MsgSize", "#bytes"},
		{"n_iterations", "#iterations"},
		{"BW_average", "BW average[" + bandwidthUnit(values) + "]"},
		{"MsgRate", "MsgRate[Mpps]"},
		{"t_min", "t_min[usec]"},
		{"t_max", "t_max[usec]"},
		{"t_typical", "t_typical[usec]"},
		{"t_avg", "t_avg[usec]"},
		{"t_stdev", "t_stdev[usec]"},
		{"percentile_99", "99% percentile[usec]"},
	} {
		if value, given := values[c.key]; given {
			headings = append(headings, c.heading)
			cells = append(cells, value)
		}
	}
	// A whole file closes the settings, the results and itself.
	if isWhole := strings.Count(text, "}") >= 3; isWhole {
		fmt.Fprintf(&table, "%s\n%s\n-----\n", strings.Join(headings, " "), strings.Join(cells, " "))
	}
	t, _ := readTest(table.String())
	if t.Tool == "" {
		return t, errors.New("perftest's JSON does not name a test that is known")
	}
	return t, nil
}

// bandwidthUnit infers the bandwidth's unit from the message rate, since the file does not give it. The two units differ 119-fold.
func bandwidthUnit(values map[string]string) string {
	bytes, _ := number(values["MsgSize"])
	mpps, _ := number(values["MsgRate"])
	bandwidth, _ := number(values["BW_average"])
	expectedGBits := mpps * bytes * 8 / 1e3
	for _, unit := range []string{"Gb/sec", "MiB/sec"} {
		if math.Abs(math.Log(bandwidth*unitScales[unit]/expectedGBits)) < math.Log(4) {
			return unit
		}
	}
	return "not stated"
}
