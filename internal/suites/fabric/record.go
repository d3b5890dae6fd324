package fabric

import (
	"cmp"
	"slices"
	"strings"

	"ridgeline/internal/cluster"
	"ridgeline/internal/format/perftest"
	"ridgeline/internal/record"
)

// A recorder writes the records of links. Those of one kind share their params, since a run may have a million.
type recorder struct {
	engine       engine
	seconds      float64
	expectations record.Expectations
	kinds        map[recordKind]record.Record
}

type recordKind struct {
	Point
	memory           string
	dmabuf, software bool
	labels           string
}

// memoryOf is what the rail's end of the trial uses.
func (t Trial) memoryOf(r *Rail) perftest.Memory {
	if t.FromHost {
		return perftest.Memory{}
	}
	return r.memory
}

func (rec *recorder) blank(t Trial, labels []string) record.Record {
	from, to := t.memoryOf(t.From), t.memoryOf(t.To)
	kind := recordKind{t.Point, from.Kind, from.Dmabuf && to.Dmabuf, t.From.port.Software || t.To.port.Software, strings.Join(labels, " ")}
	if from.Kind == "" || to.Kind == "" {
		kind.memory = record.HostMemory
	}
	r, known := rec.kinds[kind]
	if !known {
		if r = rec.newKind(kind); rec.kinds == nil {
			rec.kinds = map[recordKind]record.Record{}
		}
		rec.kinds[kind] = r
	}
	r.At, r.Peer = t.From.Place, &t.To.Place
	return r
}

func (rec *recorder) newKind(kind recordKind) record.Record {
	r := record.Record{Schema: record.Schema, Suite: record.Fabric, Case: kind.Test, Impl: rec.engine.name(), Params: record.Params{"bytes": kind.Bytes}, Metrics: map[string]float64{}}
	if !kind.IsLatency() {
		r.Params["qps"], r.Params["bidirectional"], r.Params["seconds"] = kind.QPs, kind.Bidirectional, rec.seconds
	}
	rec.engine.describe(&r, kind)
	if kind.software {
		r.Labels = append(r.Labels, record.LabelSoftwareRDMA)
	}
	r.Labels = slices.Concat(r.Labels, strings.Fields(kind.labels))
	return r
}

func (rec *recorder) record(t Trial, o Outcome) record.Record {
	r := rec.blank(t, o.Labels)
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
	if r.Warnings = o.Warnings; o.Fault == nil {
		measured := r
		measured.Status, measured.Metrics = record.OK, o.Metrics
		if ceiling := t.ceiling(); ceiling > 0 {
			measured.Metrics[record.CeilingGBits] = ceiling
		}
		if why := measured.Impossible(); why != "" {
			o.Fault = &Fault{Problem: why, Remedy: "Read the raw output, and check the node's clock source and CPU frequency."}
		} else {
			rec.expectations.Gate(&measured)
			return measured
		}
	}
	if r.Status = record.Error; o.Fault.Wrong {
		r.Status = record.Wrong
	} else if !o.Fault.OnLink {
		detail(record.DetailCause, record.CauseSetup)
	}
	r.SetProblem(o.Fault.Problem, o.Fault.Remedy)
	return r
}

// ceiling is 0 where there is none: for latency, software devices and TCP.
func (t Trial) ceiling() float64 {
	oneWay := min(t.From.ceiling, t.To.ceiling)
	switch {
	case t.IsLatency():
		return 0
	case t.Bidirectional:
		return 2 * oneWay
	}
	return oneWay
}

func (rec *recorder) afterHang(t Trial) record.Record {
	r := rec.blank(t, nil)
	r.Status, r.Reason = record.Skipped, "not run, since this test had already hung on this link in this round"
	return r
}

// orphaned is the error of a fixed pair that has an unreachable node.
func (rec *recorder) orphaned(server, client *member, p Point) record.Record {
	ends := [2]*Rail{}
	gone := server
	for i, m := range []*member{server, client} {
		if ends[i] = (&Rail{Place: record.Place{Host: m.host}}); m.lost {
			gone = m
		}
	}
	return rec.record(Trial{Point: p, From: ends[0], To: ends[1]}, Outcome{Fault: &Fault{Problem: gone.host + " cannot be reached", Remedy: reachRemedy}})
}

const reachRemedy = "Check that it is up and that ssh logs in without a prompt, or take it out of the list."

// Unreachable is the record of a node that never answered, or no longer does.
func Unreachable(host string, why error) record.Record {
	at := record.Place{Host: host}
	problem := strings.TrimSuffix(why.Error(), ".")
	if !cluster.IsSetup(why) {
		return newNote(record.Unreachable, at, record.Error, problem, reachRemedy)
	}
	note := newNote(record.Unreachable, at, record.Error, problem, "")
	note.Details[record.DetailCause] = record.CauseSetup
	return note
}

// Absence is what a run without this suite still has to say: which nodes it could not reach, and, if the suite
// was wanted, that one node is too few for it.
func Absence(workers *cluster.Pool, wanted bool) (notes []record.Record) {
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
	return newNote(record.KernelLog, record.Place{Host: host}, record.Skipped, why, "Until then, read the node's log yourself for the time of the run.")
}
