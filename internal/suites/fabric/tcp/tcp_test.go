package tcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"
)

const loopback = "127.0.0.1"

type outcome struct {
	Reading
	err error
}

func serve(t *testing.T, test Test) (port int, served chan outcome) {
	server, err := Listen(loopback, 0, test)
	if err != nil {
		t.Fatal(err)
	}
	served = make(chan outcome, 1)
	go func() {
		reading, err := server.Serve(t.Context())
		served <- outcome{reading, err}
	}()
	return server.Port(), served
}

func short(name string, bytes int) Test {
	return Test{Name: name, Bytes: bytes, Streams: 1, Duration: 30 * time.Millisecond, Secret: [32]byte{7}}
}

func TestEachEndMeasuresWhatItReceives(t *testing.T) {
	both := short(Bandwidth, 100_003)
	both.Streams = 3
	both.Bidirectional = true
	for _, test := range []Test{short(Bandwidth, 1), short(Bandwidth, 3<<20), both, short(Latency, 2), short(Latency, 300_000)} {
		port, served := serve(t, test)
		client, err := Dial(t.Context(), loopback, loopback, port, test)
		server := <-served
		latency := test.Name == Latency
		if err != nil || server.err != nil || server.BytesPerSecond > 0 == latency || client.BytesPerSecond > 0 != test.Bidirectional ||
			len(client.RoundTrips) >= 10 != latency {
			t.Errorf("%s of %d: %v %v; %v %v", test.Name, test.Bytes, server.BytesPerSecond, server.err, client.BytesPerSecond, err)
		}
	}
}

func TestAStrangerIsSentNothingAndHoldsUpNoOne(t *testing.T) {
	test := short(Latency, 2)
	port, served := serve(t, test)
	silent, _ := net.Dial("tcp", fmt.Sprint(loopback, ":", port))
	defer silent.Close()
	wrong := test
	wrong.Secret[31] = 1
	if _, err := Dial(t.Context(), loopback, loopback, port, wrong); err == nil {
		t.Error("a wrong secret was let in")
	}
	if _, err := Dial(t.Context(), loopback, loopback, port, test); err != nil || (<-served).err != nil {
		t.Error(err)
	}
	if heard, _ := io.ReadAll(silent); len(heard) > 0 {
		t.Errorf("a stranger heard %q", heard)
	}
}

// relay passes one connection on, with what the client sends going through alter.
func relay(t *testing.T, port int, alter func(to io.Writer, from io.Reader)) int {
	listener, _ := net.Listen("tcp", loopback+":0")
	t.Cleanup(func() { listener.Close() })
	go func() {
		client, _ := listener.Accept()
		server, _ := net.Dial("tcp", fmt.Sprint(loopback, ":", port))
		defer client.Close()
		defer server.Close()
		go io.Copy(client, server)
		alter(server, client)
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestOneFlippedBitIsFoundWithItsPlace(t *testing.T) {
	const hello, place = 34, 5000
	for _, name := range []string{Bandwidth, Latency} {
		test := short(name, 1024)
		test.Duration = time.Minute
		port, served := serve(t, test)
		_, err := Dial(t.Context(), loopback, loopback, relay(t, port, func(to io.Writer, from io.Reader) {
			io.CopyN(to, from, hello+place)
			one := make([]byte, 1)
			io.ReadFull(from, one)
			to.Write([]byte{one[0] ^ 4})
			io.Copy(to, from)
		}), test)
		corrupt, found := errors.AsType[Corrupt](errors.Join(err, (<-served).err))
		if !found || corrupt.Offset != place || corrupt.Got^corrupt.Want != 4 {
			t.Errorf("%s: %+v", name, corrupt)
		}
	}
}

func TestAStreamThatBreaksGivesNoResult(t *testing.T) {
	test := short(Bandwidth, 1024)
	test.Duration = time.Minute
	port, served := serve(t, test)
	Dial(context.Background(), loopback, loopback, relay(t, port, func(to io.Writer, from io.Reader) { io.CopyN(to, from, 1<<20) }), test)
	if o := <-served; o.BytesPerSecond != 0 || o.err == nil || !strings.Contains(o.err.Error(), "the stream broke after") {
		t.Error(o)
	}
}
