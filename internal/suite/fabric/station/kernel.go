package station

import (
	"errors"

	"ridgeline/internal/cluster"
	"ridgeline/internal/node/kernellog"
)

// Logged is what the kernel reported during a test. Where Unread says why, there may have been more.
type Logged struct {
	Matches []kernellog.Match
	Unread  string
}

func serveLog(handlers cluster.Handlers) {
	var log *kernellog.Log
	MarkLog.Handle(handlers, func(none struct{}) (_ struct{}, err error) {
		if log != nil {
			return none, log.Mark()
		}
		log, err = kernellog.Open()
		return none, err
	})
	ReadLog.Handle(handlers, func(struct{}) (logged Logged, err error) {
		if log == nil {
			return logged, errors.New("the worker that marked it is gone")
		}
		if logged.Matches, err = log.Since(); err != nil {
			logged.Unread = err.Error()
		}
		return logged, nil
	})
}
