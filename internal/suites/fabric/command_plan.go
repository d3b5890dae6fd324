package fabric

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
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric/pairing"
	"ridgeline/internal/suites/fabric/tcp"
)

// printPlan is `fabric --plan`. It contacts the nodes only if it must: to learn which are in a launcher's job, or to ask AMD's afmctl
// tool which pod each is in.
func printPlan(ctx context.Context, session suite.Session, request Request) error {
	nodes, _ := session.Nodes(ctx) // task 0 has validated them
	hosts := hostlist.Names(nodes.Hosts)
	pods := map[string]string{}
	if session.Tasks() > 1 || request.PodsFromNodes() {
		workers := new(cluster.Pool)
		defer workers.Close()
		isCoordinator, err := session.Connect(ctx, workers)
		if err != nil || !isCoordinator {
			return err
		}
		hosts, err = session.FilterHosts(workers.Hosts())
		if err == nil && request.PodsFromNodes() {
			pods, err = Pods(InspectHosts(ctx, workers, hosts, request))
		}
		if err != nil {
			return err
		}
	}
	schedule, err := request.Schedule(hosts, pods)
	if request.testsOneNode(hosts) {
		request.Engine = Verbs
		request.Pairing = pairing.All
		schedule, err = oneNodeSchedule(hosts), nil
	}
	if err != nil {
		return err
	}
	preview := request.Preview(schedule)
	for _, t := range preview.Unused {
		session.Warn(fmt.Sprintf("the threshold for %v matches no test, so it is not checked", t))
	}
	if session.Options().JSON {
		return json.NewEncoder(session.Stdout()).Encode(preview)
	}
	_, err = fmt.Fprint(session.Stdout(), describePreview(preview))
	return err
}

func describePreview(v Preview) string {
	var text strings.Builder
	for i, round := range v.Rounds {
		fmt.Fprintf(&text, "Round %d of %d, %s pairing (server, client):\n", i+1, len(v.Rounds), v.Pairing)
		for _, pair := range round {
			fmt.Fprintf(&text, "  %s  %s\n", pair.Server, pair.Client)
			if pair.Server == pair.Client {
				fmt.Fprintln(&text, "The round is repeated until each of the node's ports has met every other.")
			}
		}
	}
	if len(v.LeftOut) > 0 {
		fmt.Fprintln(&text, "Left out, and not tested:", hostlist.Compress(v.LeftOut))
	}
	fmt.Fprintf(&text, "\n%s in each round, on every rail:\n", human.Plural(len(v.Points), "point"))
	withoutSize := func(p Point) Point {
		p.Bytes = 0
		return p
	}
	for _, sweep := range partition.By(v.Points, withoutSize) {
		var sizes []string
		for _, p := range sweep {
			sizes = append(sizes, human.Bytes(float64(p.Bytes)))
		}
		fmt.Fprintf(&text, "  %s: %s\n", describeSweep(sweep[0], v.Seconds), strings.Join(sizes, ", "))
	}
	if p := v.Screening; p != nil {
		fmt.Fprintln(&text, "and, since a sum hides a one-way fault:")
		fmt.Fprintf(&text, "  %s: %s\n", describeSweep(*p, v.Seconds), human.Bytes(float64(p.Bytes)))
	}
	if p := v.AcrossRails; p != nil {
		fmt.Fprintln(&text, "and once from each RDMA rail to the next, between the pairs of round 1:")
		fmt.Fprintf(&text, "  %s: %s\n", describeSweep(*p, v.Seconds), human.Bytes(float64(p.Bytes)))
	}
	if v.Engine == "" {
		fmt.Fprintln(&text, "Where the nodes have no RDMA, tcp_bw and tcp_lat run in their place.")
	}
	estimate := time.Duration(v.EstimatedSeconds * float64(time.Second)).Round(time.Second)
	fmt.Fprintf(&text, "\nEstimated time: %v, and more if there are suspects to retest.\n", estimate)
	return text.String()
}

func describeSweep(p Point, seconds float64) string {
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
