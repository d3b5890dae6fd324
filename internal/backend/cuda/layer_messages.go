package cuda

import (
	"fmt"
	"slices"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// layerMessages carries a layer's rows to and from the inter-node ranks, over NCCL. Each array is one message for each
// rank, of exactly its rows. A token is sent once for each of its experts there.
type layerMessages struct {
	*dispatcher
	layer layerPlan
	// sent and received count rows, by rank, for the latest routes.
	sent, received recordLayout
}

// exchangeCounts swaps rows of the counts with each inter-node rank. It is a launch's one round trip through the host.
func (t *layerMessages) exchangeCounts(counts uintptr) error {
	rank := t.ranks[0].id
	rowBytes := int64(t.layer.Experts) * wordBytes
	row := func(of int) uintptr { return counts + uintptr(int64(of)*rowBytes) }
	var sends, recvs []message
	for peer, intraNode := range t.intraNode {
		if !intraNode {
			sends = append(sends, message{peer: peer, address: row(rank), bytes: rowBytes})
			recvs = append(recvs, message{peer: peer, address: row(peer), bytes: rowBytes})
		}
	}
	if err := t.exchange(driver.DefaultStream, sends, recvs, new(device.WireCounts)); err != nil {
		return err
	}
	if err := t.waitForStream(driver.DefaultStream); err != nil {
		return err
	}
	table := make([]uint32, t.layer.Ranks*t.layer.Experts)
	if err := t.context.MemcpyDtoH(rawBytes(table), counts); err != nil {
		return err
	}
	var err error
	t.sent, t.received, err = t.layer.countMessageRows(table, rank, t.intraNode)
	return err
}

// countMessageRows takes counts[sender][expert], and returns the rows that a rank sends to each other, and receives.
func (p layerPlan) countMessageRows(counts []uint32, rank int, intraNode []bool) (sent, received recordLayout, err error) {
	rows := func(sender, owner int) (sum int64) {
		if intraNode[sender] && intraNode[owner] {
			return 0
		}
		for _, count := range counts[sender*p.Experts+owner*p.LocalExperts():][:p.LocalExperts()] {
			sum += int64(count)
		}
		return sum
	}
	for peer := range p.Ranks {
		coming := rows(peer, rank)
		if received.records+coming > int64(p.RankRows) {
			return sent, received, fmt.Errorf("rank %d announced %d rows, more than there is room for", peer, coming)
		}
		received.add(uint32(coming))
		sent.add(uint32(rows(rank, peer)))
	}
	return sent, received, nil
}

// exchangeRows sends each array's rows for the inter-node ranks, and receives theirs. With back, the rows return.
func (t *layerMessages) exchangeRows(arrays []rowArray, back bool) error {
	var sends, recvs []message
	for _, array := range arrays {
		messages := func(rows recordLayout, firstRow int64) []message {
			rows.recordBytes = array.rowBytes
			return rows.messages(array.address + uintptr(firstRow*array.rowBytes))
		}
		sends = slices.Concat(sends, messages(t.sent, int64(t.layer.RankRows)))
		recvs = slices.Concat(recvs, messages(t.received, t.layer.firstReceivedRow()))
	}
	if back {
		sends, recvs = recvs, sends
	}
	return t.exchange(driver.DefaultStream, sends, recvs, new(device.WireCounts))
}
