package fabric

import (
	"cmp"
	"slices"
	"strings"

	"ridgeline/internal/cluster"
	"ridgeline/internal/format/perftest"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/ibv"
	"ridgeline/internal/suites/fabric/results"
)

// This file turns outcomes into records. A trial is one test between two ports, and a rail is one of a node's tested ports. A note is
// a record about a node or a port, and not about a link.

// A recorder makes the records of links. Records of one recordKind share one map of params, since a run may have a million.
type recorder struct {
	engine       engine
	seconds      float64
	perftestArgs string
	expectations record.Expectations
	kinds        map[recordKind]record.Record
}

// A recordKind is all that decides a link record's params and labels.
type recordKind struct {
	Point
	memory           string
	dmabuf, software bool
	class            ibv.Class
	labels           string
}

// memoryOf returns the memory that the rail's end of the trial uses. The zero value is the host's.
func (t Trial) memoryOf(r *Rail) perftest.Memory {
	if t.FromHost {
		return perftest.Memory{}
	}
	return r.memory
}

// newRecord returns a trial's record, with no status or metrics yet.
func (rec *recorder) newRecord(t Trial, labels []string) record.Record {
	from := t.memoryOf(t.From)
	to := t.memoryOf(t.To)
	kind := recordKind{
		Point:    t.Point,
		memory:   from.Kind,
		dmabuf:   from.Dmabuf && to.Dmabuf,
		software: t.From.port.Software || t.To.port.Software,
		class:    t.From.class,
		labels:   strings.Join(labels, " "),
	}
	if from.Kind == "" || to.Kind == "" {
		kind.memory = record.HostMemory
	}
	r, known := rec.kinds[kind]
	if !known {
		r = rec.newKind(kind)
		if rec.kinds == nil {
			rec.kinds = map[recordKind]record.Record{}
		}
		rec.kinds[kind] = r
	}
	r.At, r.Peer = t.From.Place, &t.To.Place
	return r
}

func (rec *recorder) newKind(kind recordKind) record.Record {
	params := results.Params{Bytes: kind.Bytes, PerftestArgs: rec.perftestArgs}
	if !kind.IsLatency() {
		params.QPs = kind.QPs
		params.Bidirectional = &kind.Bidirectional
		params.Seconds = rec.seconds
	}
	labels := rec.engine.describe(&params, kind)
	r := record.Record{
		Schema:  record.Schema,
		Suite:   record.Fabric,
		Case:    kind.Test,
		Impl:    rec.engine.name(),
		Params:  record.ParamsOf(params),
		Metrics: map[string]float64{},
		Labels:  labels,
	}
	if kind.software {
		r.Labels = append(r.Labels, record.LabelSoftwareRDMA)
	}
	r.Labels = slices.Concat(r.Labels, strings.Fields(kind.labels))
	return r
}

// record returns a trial's record. A result that is physically impossible gives an error record.
func (rec *recorder) record(t Trial, o Outcome) record.Record {
	r := rec.newRecord(t, o.Labels)
	detail := func(name, value string) {
		if r.Details == nil && value != "" {
			r.Details = map[string]string{}
		}
		if value != "" {
			r.Details[name] = value
		}
	}
	detail(record.DetailCounters, o.FromCounters)
	detail(record.DetailPeerCounters, o.ToCounters)
	r.Warnings = o.Warnings
	if o.Fault == nil {
		measured := r
		measured.Status = record.OK
		measured.Metrics = o.Metrics
		if ceiling := t.ceiling(o.Metrics[record.GBits]); ceiling > 0 {
			// The user's --ceiling may be higher than ours. A result up to it is then not impossible.
			ceiling = max(ceiling, t.directions()*rec.expectations.CeilingGBits)
			results.SetCeiling(&measured, ceiling)
		}
		why := measured.Impossible()
		if why == "" {
			rec.expectations.AttachThreshold(&measured)
			return measured
		}
		o.Fault = &Fault{Problem: why, Remedy: "Read the raw output, and check the node's clock source and CPU frequency."}
	}
	r.Status = record.Error
	if o.Fault.Wrong {
		r.Status = record.Wrong
	} else if !o.Fault.OnLink {
		detail(record.DetailCause, record.CauseSetup)
	}
	if o.Fault.NoAnswer {
		detail(results.DetailNoAnswer, "yes")
	}
	r.SetProblem(o.Fault.Problem, o.Fault.Remedy)
	return r
}

// ceiling returns the most Gbit/s that the link could carry, or 0 for latency, Soft-RoCE and TCP, which have no such limit. Each GPU's
// PCIe link is a limit too, unless the measured rate is well above it, which shows that the data does not pass through it.
func (t Trial) ceiling(measured float64) float64 {
	if t.IsLatency() {
		return 0
	}
	directions := t.directions()
	ceiling := directions * min(t.From.ceiling, t.To.ceiling)
	for _, rail := range []*Rail{t.From, t.To} {
		// A PCIe link's ceiling is an estimate, which a good one passes by a little.
		const margin = 1.15
		if own := directions * rail.gpuCeiling; !t.FromHost && own > 0 && measured <= margin*own {
			ceiling = min(ceiling, own)
		}
	}
	return ceiling
}

func (rec *recorder) skippedAfterHang(t Trial) record.Record {
	r := rec.newRecord(t, nil)
	r.Status = record.Skipped
	r.Reason = "not run, since this test had already hung on this link in this round"
	return r
}

// unreachablePair returns the error record of a fixed pair of which one node cannot be reached.
func (rec *recorder) unreachablePair(server, client *node, p Point) record.Record {
	lost := server
	if client.lost {
		lost = client
	}
	t := Trial{Point: p, From: &Rail{Place: record.Place{Host: server.host}}, To: &Rail{Place: record.Place{Host: client.host}}}
	return rec.record(t, Outcome{Fault: &Fault{Problem: lost.host + " cannot be reached", Remedy: reachRemedy}})
}

const reachRemedy = "Check that it is up and that ssh logs in without a prompt, or take it out of the list."

// Unreachable is the record of a node that never answered, or no longer does.
func Unreachable(host string, why error) record.Record {
	at := record.Place{Host: host}
	problem := strings.TrimSuffix(why.Error(), ".")
	if !cluster.IsSetupError(why) {
		return newNote(record.Unreachable, at, record.Error, problem, reachRemedy)
	}
	note := newNote(record.Unreachable, at, record.Error, problem, "")
	note.Details[record.DetailCause] = record.CauseSetup
	return note
}

// NotRunRecords returns the records of a run in which this suite does not run. There is one for each node that could not be reached.
// If the suite was wanted, one more says that it needs two nodes.
func NotRunRecords(workers *cluster.Pool, wanted bool) (notes []record.Record) {
	for _, u := range workers.Unreached() {
		notes = append(notes, Unreachable(u.Host, u.Why))
	}
	if wanted {
		notes = append(notes, notTested(record.Place{Host: workers.Hosts()[0]}, "the fabric needs at least two nodes; --hosts names them"))
	}
	return notes
}

func notTested(at record.Place, why string) record.Record {
	return newNote(record.WholeDevice, at, record.Skipped, why, "")
}

func newNote(name string, at record.Place, status record.Status, problem, remedy string) record.Record {
	r := record.Record{Schema: record.Schema, Suite: record.Fabric, Case: name, At: at, Status: status,
		Params: record.Params{}, Metrics: map[string]float64{}, Details: map[string]string{}}
	r.SetProblem(cmp.Or(problem, name), remedy)
	return r
}

func logUnread(host, why string) record.Record {
	return newNote(record.KernelLog, record.Place{Host: host}, record.Skipped, why,
		"Read the node's log yourself for the time of the run.")
}
