package workbook

import (
	"fmt"

	"github.com/xuri/excelize/v2"

	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/links"
)

// A layout describes the sheets of one of the two workbooks. A row has the metrics of the node, and then those of each GPU.
type layout struct {
	file      string
	sheetName func(links.Series) string
	// names are the headings of the metrics.
	names, metrics []string
	// main indexes the metric that is gated and charted.
	main int
	// summed is true if a node's value is the sum of its GPUs', and false if it is their mean.
	summed                   bool
	nodeHeading, units, axis string
}

var bandwidth = layout{
	file: "ib_bw_pps_perf.xlsx",
	sheetName: func(s links.Series) string {
		return fmt.Sprintf("%s_qp_%d", s.Test, max(s.QPs, 1))
	},
	names:       []string{"BW", "PPS"},
	metrics:     []string{record.GBits, record.MPackets},
	summed:      true,
	nodeHeading: "Total",
	units:       "BW in Gbit/s, PPS in Mpps",
	axis:        "Average node total, Gbit/s",
}

var latency = layout{
	file:        "ib_lat_perf.xlsx",
	sheetName:   func(s links.Series) string { return s.Test + "_lat" },
	names:       []string{"Tmin", "Tmax", "TAvg", "TStdev", "T99pct"},
	metrics:     []string{record.LatencyMin, record.LatencyMax, record.LatencyAvg, record.LatencyDev, record.LatencyP99},
	main:        2,
	nodeHeading: "Node Avg",
	units:       "times in µs",
	axis:        "Average TAvg, µs",
}

// extraColumns are our own, and follow CVS's.
var extraColumns = []string{"Partner", "NIC", "Verdict"}

// typeface is that of the cells that have no style.
const typeface = "Calibri"

// styles holds the ids of a file's cell styles.
type styles struct{ title, heading, name, bad, average int }

func addStyles(file *excelize.File) (s styles, err error) {
	fill := func(colour string) excelize.Fill {
		return excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{colour}}
	}
	bold := &excelize.Font{Family: typeface, Bold: true}
	centred := &excelize.Alignment{Horizontal: "center", Vertical: "center", WrapText: true}
	for _, style := range []struct {
		id *int
		excelize.Style
	}{
		{&s.title, excelize.Style{Font: bold, Fill: fill("FFFF00"), Alignment: centred}},
		{&s.heading, excelize.Style{Font: bold, Fill: fill("DDE1E8"), Alignment: centred}},
		{&s.name, excelize.Style{Font: bold, Alignment: centred}},
		{&s.bad, excelize.Style{Font: &excelize.Font{Family: typeface, Color: "B3261E"}, Fill: fill("FDEAE8")}},
		{&s.average, excelize.Style{Font: bold}},
	} {
		*style.id, err = file.NewStyle(&style.Style)
		if err != nil {
			return s, err
		}
	}
	return s, nil
}
