package tcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"ridgeline/internal/measure"
)

const (
	// period is the length after which a stream's random bytes repeat. It fits in L1, keeps copies aligned, and divides no common
	// segment or page size.
	period = 65 * 64
	// stallTimeout is how long past its time a test waits for a stream that has stopped.
	stallTimeout = 3 * time.Second
)

// A Reading is what one end measured.
type Reading struct {
	// BytesPerSecond is what it received, over all streams.
	BytesPerSecond float64
	// RoundTrips are the client's, in seconds.
	RoundTrips []float64
}

// Corrupt is the error for a byte that is not the one that was sent.
type Corrupt struct {
	Offset    int64
	Got, Want byte
}

func (c Corrupt) Error() string {
	return fmt.Sprintf("byte %d of the stream arrived as %#02x, and was sent as %#02x", c.Offset, c.Got, c.Want)
}

// pattern returns enough of the stream's bytes to take length of them from any offset below the period.
func (t Test) pattern(length int) []byte {
	one := make([]byte, period)
	_, _ = rand.NewChaCha8(t.Secret).Read(one) // cannot fail
	return bytes.Repeat(one, length/period+2)
}

// check compares received bytes with the stream from that offset. It goes a period at a time, so that only what arrived has to
// come from beyond L1.
func check(got, pattern []byte, offset int64) error {
	want := pattern[offset%period:][:period]
	for done := 0; done < len(got); done += period {
		piece := got[done:min(done+period, len(got))]
		if bytes.Equal(piece, want[:len(piece)]) {
			continue
		}
		for i := range piece {
			if piece[i] != want[i] {
				return Corrupt{Offset: offset + int64(done+i), Got: piece[i], Want: want[i]}
			}
		}
	}
	return nil
}

func (t Test) run(ctx context.Context, conns []net.Conn, serving bool) (reading Reading, err error) {
	pattern := t.pattern(max(t.Bytes, period))
	if t.Name == Latency && serving {
		return reading, t.echo(conns[0])
	}
	if t.Name == Latency {
		reading.RoundTrips, err = t.ping(conns[0], pattern)
		return reading, err
	}
	rates := make([]float64, len(conns))
	var streams errgroup.Group
	for i, conn := range conns {
		streams.Go(func() (err error) {
			defer conn.Close()
			if towardsServer := i < t.Streams; towardsServer != serving {
				t.send(conn, pattern)
				return nil
			}
			rates[i], err = t.receive(conn, pattern)
			return err
		})
	}
	err = streams.Wait()
	for _, rate := range rates {
		reading.BytesPerSecond += rate
	}
	if ctx.Err() != nil {
		return reading, context.Cause(ctx)
	}
	return reading, err
}

// send writes messages until the receiver hangs up. It reports nothing, since only the receiver knows what arrived.
func (t Test) send(conn net.Conn, pattern []byte) {
	_ = conn.(*net.TCPConn).SetNoDelay(false)                            // only for speed
	_ = conn.SetWriteDeadline(time.Now().Add(t.Duration + stallTimeout)) // on a closed connection the write fails too
	for offset := 0; ; offset = (offset + t.Bytes) % period {
		if _, err := conn.Write(pattern[offset:][:t.Bytes]); err != nil {
			return
		}
	}
}

func (t Test) receive(conn net.Conn, pattern []byte) (bytesPerSecond float64, err error) {
	_ = conn.SetReadDeadline(time.Now().Add(t.Duration + stallTimeout)) // as in send
	buffer := make([]byte, readBytes)
	pace := pacer{conn: conn, since: time.Now()}
	var offset int64
	return measure.Throughput(t.Duration, func() (int, error) {
		n, err := conn.Read(buffer)
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			return 0, fmt.Errorf("the stream stopped after %d bytes", offset)
		case err != nil:
			return 0, fmt.Errorf("the stream broke after %d bytes: %w", offset, err)
		}
		err = check(buffer[:n], pattern, offset)
		offset += int64(n)
		pace.received(n)
		return n, err
	})
}

// ping times round trips of one message, and checks each answer outside the timing.
func (t Test) ping(conn net.Conn, pattern []byte) ([]float64, error) {
	defer conn.Close()
	answer := make([]byte, t.Bytes)
	offset := int64(0)
	return measure.TimeEach(t.Duration, func() (err error) {
		if _, err = conn.Write(pattern[offset%period:][:t.Bytes]); err == nil {
			_, err = io.ReadFull(conn, answer)
		}
		return err
	}, func() error {
		offset += int64(t.Bytes)
		return check(answer, pattern, offset-int64(t.Bytes))
	})
}

func (t Test) echo(conn net.Conn) error {
	message := make([]byte, t.Bytes)
	for {
		_, err := io.ReadFull(conn, message)
		if err == nil {
			_, err = conn.Write(message)
		}
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
