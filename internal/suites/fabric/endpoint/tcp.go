package endpoint

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"ridgeline/internal/suites/fabric/tcp"
)

func listenTCP(end End) (*running, Listener) {
	server, err := tcp.Listen(end.Address, end.Port, *end.TCP)
	if err != nil {
		return failedToStart(end, tcpResult(end, tcp.Reading{}, err)), Listener{Port: end.Port}
	}
	end.Port = server.Port()
	return start(end, func(ctx context.Context, end End) Result {
		reading, err := server.Serve(ctx)
		return tcpResult(end, reading, err)
	}), Listener{Ready: true, Port: end.Port}
}

func dialTCP(ctx context.Context, end End) Result {
	reading, err := tcp.Dial(ctx, end.Address, end.Server, end.Port, *end.TCP)
	return tcpResult(end, reading, err)
}

func tcpResult(end End, reading tcp.Reading, err error) Result {
	e := Result{Reading: reading, Command: fmt.Sprintf("%s on %s %s, port %d", end.TCP.Name, end.Interface, end.Address, end.Port)}
	if err != nil {
		_, e.Corrupt = errors.AsType[tcp.Corrupt](err)
		e.Failure = err.Error()
		e.PortTaken = errors.Is(err, syscall.EADDRINUSE)
	}
	if reading.BytesPerSecond > 0 {
		e.Stdout = fmt.Sprintf("received %.0f bytes a second\n", reading.BytesPerSecond)
	}
	if len(reading.RoundTrips) > 0 {
		e.Stdout = fmt.Sprintf("made %d round trips\n", len(reading.RoundTrips))
	}
	return e
}
