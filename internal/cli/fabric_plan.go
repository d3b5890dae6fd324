package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/suites/fabric"
	"ridgeline/internal/suites/fabric/tcp"
)

// previewFabric contacts the nodes only if it must: to hear who is in a launcher's job, or for afmctl's labels.
func (in *invocation) previewFabric(ctx context.Context, f *fabricFlags, tasks int) error {
	nodes, _ := f.listed(ctx) // task 0 has read it
	hosts, pods := hostlist.Names(nodes.Hosts), map[string]string{}
	if tasks > 1 || f.request.PodsFromNodes() {
		workers := new(cluster.Pool)
		defer workers.Close()
		coordinating, err := in.assemble(ctx, f.measuringFlags, workers)
		if err != nil || !coordinating {
			return err
		}
		if hosts, err = f.narrow(workers.Hosts()); err == nil && f.request.PodsFromNodes() {
			pods, err = fabric.Pods(fabric.Survey(ctx, workers, hosts, f.request))
		}
		if err != nil {
			return err
		}
	}
	schedule, err := f.request.Schedule(hosts, pods)
	if err != nil {
		return err
	}
	preview := f.request.Preview(schedule)
	for _, t := range preview.Unused {
		in.warn(fmt.Sprintf("the threshold for %v matches no point, so it gates nothing", t))
	}
	if f.json {
		return json.NewEncoder(in.stdout).Encode(preview)
	}
	_, err = fmt.Fprint(in.stdout, describePreview(preview))
	return err
}

func describePreview(v fabric.Preview) string {
	var text strings.Builder
	for i, round := range v.Rounds {
		fmt.Fprintf(&text, "Round %d of %d, %s pairing (server, client):\n", i+1, len(v.Rounds), v.Pairing)
		for _, pair := range round {
			fmt.Fprintf(&text, "  %s  %s\n", pair.Server, pair.Client)
		}
	}
	if len(v.LeftOut) > 0 {
		fmt.Fprintln(&text, "Left out, and not tested:", hostlist.Compress(v.LeftOut))
	}
	fmt.Fprintf(&text, "\n%s in each round, on every rail:\n", human.Plural(len(v.Points), "point"))
	for _, sweep := range partition.By(v.Points, func(p fabric.Point) fabric.Point { p.Bytes = 0; return p }) {
		var sizes []string
		for _, p := range sweep {
			sizes = append(sizes, human.Bytes(float64(p.Bytes)))
		}
		fmt.Fprintf(&text, "  %s: %s\n", describeSweep(sweep[0], v.Seconds), strings.Join(sizes, ", "))
	}
	if p := v.Screening; p != nil {
		fmt.Fprintf(&text, "and, since a sum hides a one-way fault:\n  %s: %s\n", describeSweep(*p, v.Seconds), human.Bytes(float64(p.Bytes)))
	}
	if v.Engine == "" {
		fmt.Fprintln(&text, "Where the nodes have no RDMA, tcp_bw and tcp_lat run in their place.")
	}
	fmt.Fprintf(&text, "\nEstimated time: %v, and more if there are suspects to retest.\n", time.Duration(v.EstimatedSeconds*float64(time.Second)).Round(time.Second))
	return text.String()
}

func describeSweep(p fabric.Point, seconds float64) string {
	width := human.Plural(p.QPs, "QP")
	if p.Test == tcp.Bandwidth {
		width = human.Plural(p.QPs, "stream")
	}
	switch {
	case p.QPs == 0:
		return p.Test
	case p.Bidirectional:
		return fmt.Sprintf("%s, %s, both directions at once for %g s", p.Test, width, seconds)
	}
	return fmt.Sprintf("%s, %s, each direction in turn for %g s", p.Test, width, seconds)
}
