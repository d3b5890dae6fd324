package expertjob

import (
	"context"

	"ridgeline/internal/cluster"
	"ridgeline/internal/suite/rankjob"
)

// A Method is a request that every worker of a job gets alike.
type Method[Request, Reply any] string

// Empty is a request or a reply with no content.
type Empty struct{}

// A phasedRequest comes with the name of its phase, which completes the sentence "rank 3 was lost while ...".
type phasedRequest[Request any] struct {
	Phase string
	Body  Request
}

// Handle adds the method to a worker's handlers. The worker enters the request's phase first.
func (m Method[Request, Reply]) Handle(handlers cluster.Handlers, handle func(Request) (Reply, error)) {
	cluster.Method[phasedRequest[Request], Reply](m).Handle(handlers, func(request phasedRequest[Request]) (Reply, error) {
		cluster.EnterPhase(request.Phase)
		return handle(request.Body)
	})
}

// CallAll sends the request to every worker of the job, and returns their replies.
func (m Method[Request, Reply]) CallAll(ctx context.Context, job *rankjob.Job, phase string, body Request) ([]Reply, error) {
	request := func(int) phasedRequest[Request] { return phasedRequest[Request]{Phase: phase, Body: body} }
	return cluster.Method[phasedRequest[Request], Reply](m).CallAll(ctx, job.Workers, phase, request)
}
