package moe

import (
	"ridgeline/internal/device"
	"ridgeline/internal/suite/expertjob"
)

// A route is one data-parallel group's choice of experts in one batch.
type route struct {
	// live counts the tokens that matter. Those beyond have experts too, which a backend must ignore.
	live int
	// experts has a row of slots for each token.
	experts []uint32
}

// each visits the routed slots of the live tokens.
func (r route) each(topK int, visit func(token int, expert uint32)) {
	for slot, expert := range r.experts[:r.live*topK] {
		if expert != device.Unrouted {
			visit(slot/topK, expert)
		}
	}
}

// A router draws a workload's routes.
type router struct {
	workload
	experts *expertjob.Router
}

// routeChanges holds the routings that tests add, by name. Each changes a uniform route.
var routeChanges map[string]func(r *router, drawn *route, batch, group int)

func (w workload) router() *router {
	experts := expertjob.NewRouter(w.Experts, w.TopK, w.key(forPopularity))
	experts.MaxNodes = w.MaxNodes
	experts.RankNodes = w.RankNodes
	return &router{workload: w, experts: experts}
}

// route returns a group's route in a batch.
func (r *router) route(batch, group int, ragged bool) route {
	drawn := route{live: r.Tokens, experts: r.experts.Draw(r.Routing, r.Tokens, r.key(forRoutes, batch, group))}
	if change := routeChanges[r.Routing]; change != nil {
		change(r, &drawn, batch, group)
	}
	if ragged {
		drawn.live = expertjob.MakeRagged(drawn.experts, drawn.live, group, r.key(forRaggedness, batch, group))
	}
	return drawn
}
