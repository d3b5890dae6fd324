package cluster

import (
	"encoding/json"
	"errors"
)

// A RemoteError is an error that a worker's handler returned.
type RemoteError struct {
	Message string
	// Cause is the error of a registered type that it wrapped, or nil.
	Cause error
}

func (e *RemoteError) Error() string { return e.Message }
func (e *RemoteError) Unwrap() error { return e.Cause }

// A typedError is a RemoteError's Cause, as it travels.
type typedError struct {
	Type  string
	Value json.RawMessage
}

// An errorType finds the errors of one Go type in a chain, and decodes them from JSON.
type errorType struct {
	name   string
	find   func(error) (error, bool)
	decode func([]byte) error
}

var errorTypes []errorType

// RegisterError makes errors of type E keep their type between a handler and its caller, so that errors.As finds them.
// E must survive JSON. Call it from an init function that both processes run.
func RegisterError[E error](name string) {
	errorTypes = append(errorTypes, errorType{
		name: name,
		find: func(err error) (error, bool) { return errors.AsType[E](err) },
		decode: func(data []byte) error {
			var value E
			if json.Unmarshal(data, &value) != nil {
				return nil
			}
			return value
		},
	})
}

// errorReply is the reply for a handler's error.
func errorReply(err error) reply {
	answer := reply{Error: err.Error()}
	for _, registered := range errorTypes {
		cause, found := registered.find(err)
		if !found {
			continue
		}
		if value, err := json.Marshal(cause); err == nil {
			answer.Cause = &typedError{Type: registered.name, Value: value}
			break
		}
	}
	return answer
}

// remoteError is the inverse of errorReply.
func (r reply) remoteError() error {
	err := &RemoteError{Message: r.Error}
	for _, registered := range errorTypes {
		if r.Cause != nil && r.Cause.Type == registered.name {
			err.Cause = registered.decode(r.Cause.Value)
		}
	}
	return err
}
