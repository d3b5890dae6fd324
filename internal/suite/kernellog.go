package suite

import (
	"errors"

	"ridgeline/internal/cluster"
	"ridgeline/internal/inventory/kernellog"
)

// MarkLog is the worker request that notes the end of the node's kernel log before a test.
// ReadLog returns the errors logged since. TakeLog does too, and moves the mark past them.
const (
	MarkLog cluster.Method[struct{}, struct{}] = "kernel-log.mark"
	ReadLog cluster.Method[struct{}, Logged]   = "kernel-log.read"
	TakeLog cluster.Method[struct{}, Logged]   = "kernel-log.take"
)

// Logged is what the kernel reported during a test. Unread, if set, is why the log could not be read to its end.
type Logged struct {
	Matches []kernellog.Match
	Unread  string
}

// ServeLog adds the three requests to a worker's handlers.
func ServeLog(handlers cluster.Handlers) {
	var log *kernellog.Log
	MarkLog.Handle(handlers, func(none struct{}) (_ struct{}, err error) {
		if log != nil {
			return none, log.Mark()
		}
		log, err = kernellog.Open()
		return none, err
	})
	read := func(matchesOf func(*kernellog.Log) ([]kernellog.Match, error)) (logged Logged, err error) {
		if log == nil {
			return logged, errors.New("the worker that marked it is gone")
		}
		logged.Matches, err = matchesOf(log)
		if err != nil {
			logged.Unread = err.Error()
		}
		return logged, nil
	}
	ReadLog.Handle(handlers, func(struct{}) (Logged, error) { return read((*kernellog.Log).Since) })
	TakeLog.Handle(handlers, func(struct{}) (Logged, error) { return read((*kernellog.Log).Take) })
}
