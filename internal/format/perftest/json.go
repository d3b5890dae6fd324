package perftest

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
)

// Before 24.01 the file is not JSON, and some forms still are not, so it is read a member at a time.
var member = regexp.MustCompile(`"?([\w.]+)"?\s*:\s*"?([^\s",{}]+)`)

// ReadJSON reads what --out_json writes, by way of the table that the tool printed with it.
func ReadJSON(text string) (Test, error) {
	values := map[string]string{}
	for _, found := range member.FindAllStringSubmatch(text, 256) {
		values[found[1]] = found[2]
	}
	var table strings.Builder
	name := strings.NewReplacer("RDMA_", "RDMA_", "_imm", "_imm", "_", " ").Replace(values["test"])
	fmt.Fprintf(&table, "%s\nDual-port : OFF Device : %s\nNumber of qps : %s\n", name, values["Device"], values["Number_of_qps"])
	for _, kind := range []string{"CUDA", "ROCm"} {
		fmt.Fprintf(&table, "Use %s memory : %s\n", kind, values["Use_"+kind+"_memory"])
	}
	var headings, cells []string
	for _, c := range [][2]string{
		{"MsgSize", "#bytes"}, {"n_iterations", "#iterations"}, {"BW_average", "BW average[" + unitOf(values) + "]"}, {"MsgRate", "MsgRate[Mpps]"},
		{"t_min", "t_min[usec]"}, {"t_max", "t_max[usec]"}, {"t_typical", "t_typical[usec]"},
		{"t_avg", "t_avg[usec]"}, {"t_stdev", "t_stdev[usec]"}, {"percentile_99", "99% percentile[usec]"},
	} {
		if value, given := values[c[0]]; given {
			headings, cells = append(headings, c[1]), append(cells, value)
		}
	}
	if strings.Count(text, "}") >= 3 {
		fmt.Fprintf(&table, "%s\n%s\n-----\n", strings.Join(headings, " "), strings.Join(cells, " "))
	}
	t, _ := readTest(table.String())
	if t.Tool == "" {
		return t, errors.New("perftest's JSON does not name a test that is known")
	}
	return t, nil
}

// unitOf works the bandwidth's unit out from the message rate, since the file does not say. The two differ by 119 times.
func unitOf(values map[string]string) string {
	bytes, _ := number(values["MsgSize"])
	rate, _ := number(values["MsgRate"])
	figure, _ := number(values["BW_average"])
	for _, unit := range []string{"Gb/sec", "MiB/sec"} {
		if math.Abs(math.Log(figure*unitScales[unit]/(rate*bytes*8/1e3))) < math.Log(4) {
			return unit
		}
	}
	return "not stated"
}
