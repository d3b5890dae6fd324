package results

import (
	"strings"

	"ridgeline/internal/record"
)

// This file converts a reading, which is a snapshot of one node's state, to the records of a journal and back.

// logMetrics and logDetails are those of a scan of the kernel log.
type logMetrics struct {
	Lines   int `json:"lines"`
	Overrun int `json:"overrun,omitempty"`
}

type logDetails struct {
	Lines string `json:"lines,omitempty"`
}

func newRecord[Metrics, Details any](name string, at record.Place, params Params, metrics Metrics, details Details) record.Record {
	r := record.Record{
		Schema: record.Schema, Suite: Name, Case: name, At: at, Status: record.OK,
		Params: record.ParamsOf(params), Metrics: record.MetricsOf(metrics), Details: map[string]string{},
	}
	texts := record.ParamsOf(details)
	for key := range texts {
		r.Details[key] = texts.Text(key)
	}
	return r
}

// detailsAs reads a record's details into a struct of strings.
func detailsAs[T any](r *record.Record) T {
	texts := make(record.Params, len(r.Details))
	for key, text := range r.Details {
		texts[key] = text
	}
	return record.ParamsAs[T](&record.Record{Params: texts})
}

// Records returns a record for each part of the node. The host's record comes last, so a journal that has it has the whole reading.
func (n *Node) Records(when string) (records []record.Record) {
	params := Params{When: when}
	for _, gpu := range n.GPUs {
		records = append(records, newRecord(caseGPU, n.at(gpu.Name), params, gpu.GPUMetrics, gpu.GPUDetails))
	}
	for _, port := range n.Ports {
		records = append(records, newRecord(casePort, n.at(port.Name), params, port.PortMetrics, port.PortDetails))
	}
	for _, link := range n.Links {
		records = append(records, newRecord(casePCIe, n.at(link.Device), Params{When: when, Link: link.Above}, link.LinkMetrics, link.LinkDetails))
	}
	return append(records, newRecord(caseHost, n.at(""), params, n.HostMetrics, n.HostDetails))
}

// LogRecords returns the record of a scan, or none if it found nothing.
func LogRecords(host string, log Log) []record.Record {
	if len(log.Lines) == 0 && !log.Overrun {
		return nil
	}
	metrics := logMetrics{Lines: len(log.Lines)}
	if log.Overrun {
		metrics.Overrun = 1
	}
	details := logDetails{Lines: strings.Join(log.Lines, "\n")}
	return []record.Record{newRecord(caseLog, record.Place{Host: host}, Params{When: log.When}, metrics, details)}
}

// LinesOf returns the lines of the kernel log that a record quotes.
func LinesOf(r *record.Record) []string {
	if r.Case != caseLog {
		return nil
	}
	return strings.FieldsFunc(detailsAs[logDetails](r).Lines, func(c rune) bool { return c == '\n' })
}

// Unread returns the record of a reading that did not finish.
func Unread(host, when, reason string) record.Record {
	r := newRecord(caseHost, record.Place{Host: host}, Params{When: when}, struct{}{}, struct{}{})
	r.Status = record.Error
	r.Reason = reason
	return r
}

// Unreachable returns the record of a node on which nothing could start.
func Unreachable(host, reason string, blamesSetup bool) record.Record {
	r := Unread(host, Start, reason)
	r.Case = record.Unreachable
	if blamesSetup {
		r.Details[record.DetailCause] = record.CauseSetup
	}
	return r
}

// A history is all that a run read of one node. last is nil if it was read only once.
type history struct {
	first, last *Node
	logs        []Log
}

// historiesOf returns the history of each node that has a complete first reading, in the order of their records.
func historiesOf(records []record.Record) (histories []*history) {
	type key struct{ host, when string }
	readings := map[key]*Node{}
	byHost := map[string]*history{}
	logs := map[string][]Log{}
	for i := range records {
		r := &records[i]
		if r.Suite != Name || r.Status != record.OK {
			continue
		}
		host := r.At.Host
		when := record.ParamsAs[Params](r).When
		if r.Case == caseLog {
			logs[host] = append(logs[host], Log{When: when, Lines: LinesOf(r), Overrun: record.MetricsAs[logMetrics](r).Overrun != 0})
			continue
		}
		node := readings[key{host, when}]
		if node == nil {
			node = &Node{Name: host}
			readings[key{host, when}] = node
		}
		node.add(r)
		switch {
		case r.Case != caseHost:
		case when == Start && byHost[host] == nil:
			byHost[host] = &history{first: node}
			histories = append(histories, byHost[host])
		case when == End && byHost[host] != nil:
			byHost[host].last = node
		}
	}
	for _, h := range histories {
		h.logs = logs[h.first.Name]
	}
	return histories
}

func (n *Node) add(r *record.Record) {
	switch r.Case {
	case caseHost:
		n.Host = Host{record.MetricsAs[HostMetrics](r), detailsAs[HostDetails](r)}
	case caseGPU:
		n.GPUs = append(n.GPUs, GPU{r.At.Device, record.MetricsAs[GPUMetrics](r), detailsAs[GPUDetails](r)})
	case casePort:
		n.Ports = append(n.Ports, Port{r.At.Device, record.MetricsAs[PortMetrics](r), detailsAs[PortDetails](r)})
	case casePCIe:
		n.Links = append(n.Links, Link{r.At.Device, record.MetricsAs[LinkMetrics](r), detailsAs[LinkDetails](r)})
	}
}
