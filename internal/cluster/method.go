package cluster

import (
	"context"
	"encoding/json"
	"io"
)

// A Method is the name of a request, with the types that travel each way as JSON.
type Method[Request, Reply any] string

// Attached is implemented by a pointer to a request that has bulk data, which travels raw and outside the frame limit.
type Attached interface {
	WriteAttachment(io.Writer) error
	ReadAttachment(io.Reader) error
}

// Call returns the worker's reply. When ctx ends first, the worker is killed and the error is ctx's cause.
// If the worker ends without a reply, the error is a LostError.
func (m Method[Request, Reply]) Call(ctx context.Context, w *Worker, in Request) (out Reply, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	attached, _ := any(&in).(Attached)
	answer, err := w.roundTrip(ctx, request{Version: protocolVersion, Method: string(m), Body: body}, attached)
	if err != nil {
		return out, err
	}
	if answer.Error != "" {
		return out, answer.remoteError()
	}
	err = json.Unmarshal(answer.Body, &out)
	return out, err
}

// Handlers are the requests that a worker answers.
type Handlers map[string]func(body []byte, attachment io.Reader) (any, error)

// Handle adds the method to a worker's handlers.
func (m Method[Request, Reply]) Handle(handlers Handlers, handle func(Request) (Reply, error)) {
	handlers[string(m)] = func(body []byte, attachment io.Reader) (any, error) {
		var in Request
		if err := json.Unmarshal(body, &in); err != nil {
			return nil, err
		}
		if attached, ok := any(&in).(Attached); ok {
			if err := attached.ReadAttachment(attachment); err != nil {
				return nil, err
			}
		}
		return handle(in)
	}
}
