package network

import "container/heap"

// This file shares links among streams, max-min fairly. A stream is traffic that takes one route. Rates and capacities are multiples
// of one cable's rate. A stream is settled once its rate is final.

// A sharing is a set of streams, and the links that they pass through.
type sharing struct {
	links []sharedLink
	// hops has the links of every stream's route, one route after another. routeEnds has the end of each route in it.
	hops, routeEnds []int
}

type sharedLink struct {
	// spare is the capacity that the settled streams leave, and unsettled counts the other streams.
	spare     float64
	unsettled int
}

func (l *sharedLink) fairShare() float64 { return l.spare / float64(l.unsettled) }

func (s *sharing) addLink(capacity float64) (index int) {
	s.links = append(s.links, sharedLink{spare: capacity})
	return len(s.links) - 1
}

// addStream adds a stream through the links with those indexes.
func (s *sharing) addStream(route []int) {
	for _, index := range route {
		s.links[index].unsettled++
	}
	s.hops = append(s.hops, route...)
	s.routeEnds = append(s.routeEnds, len(s.hops))
}

func (s *sharing) route(stream int) []int {
	if stream == 0 {
		return s.hops[:s.routeEnds[0]]
	}
	return s.hops[s.routeEnds[stream-1]:s.routeEnds[stream]]
}

// streamsByLink returns the streams that pass through each link. The lists share one allocation.
func (s *sharing) streamsByLink() [][]int {
	byLink := make([][]int, len(s.links))
	unused := make([]int, len(s.hops))
	for i, link := range s.links {
		byLink[i] = unused[:0:link.unsettled]
		unused = unused[link.unsettled:]
	}
	for stream := range s.routeEnds {
		for _, index := range s.route(stream) {
			byLink[index] = append(byLink[index], stream)
		}
	}
	return byLink
}

// fairRates returns each stream's rate, by progressive filling: the link with the least fair share settles its streams at that share.
func (s *sharing) fairRates() []float64 {
	rates := make([]float64, len(s.routeEnds))
	settled := make([]bool, len(s.routeEnds))
	streamsOf := s.streamsByLink()
	queue := make(linkQueue, len(s.links))
	for i := range s.links {
		queue[i] = queuedLink{i, s.links[i].fairShare()}
	}
	heap.Init(&queue)
	for unsettled := len(rates); unsettled > 0; {
		streams := streamsOf[queue[0].index]
		link := &s.links[queue[0].index]
		// A fair share only rises, so one that is out of date just moves back in the queue.
		if link.unsettled > 0 && link.fairShare() > queue[0].share {
			queue[0].share = link.fairShare()
			heap.Fix(&queue, 0)
			continue
		}
		share := queue[0].share
		heap.Pop(&queue)
		for _, stream := range streams {
			if settled[stream] {
				continue
			}
			settled[stream] = true
			rates[stream] = share
			unsettled--
			for _, index := range s.route(stream) {
				s.links[index].spare -= share
				s.links[index].unsettled--
			}
		}
	}
	return rates
}

type queuedLink struct {
	index int
	share float64
}

// A linkQueue is a heap with the least share first.
type linkQueue []queuedLink

func (q linkQueue) Len() int           { return len(q) }
func (q linkQueue) Less(a, b int) bool { return q[a].share < q[b].share }
func (q linkQueue) Swap(a, b int)      { q[a], q[b] = q[b], q[a] }
func (q *linkQueue) Push(link any)     { *q = append(*q, link.(queuedLink)) }

// Pop returns nothing, since fairRates reads the first link in place.
func (q *linkQueue) Pop() any {
	*q = (*q)[:len(*q)-1]
	return nil
}
