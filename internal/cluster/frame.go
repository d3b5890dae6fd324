// Package cluster starts the processes that do a run's work, and carries typed requests to them. It knows no suite.
package cluster

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"
)

// protocolVersion changes whenever a message does.
const protocolVersion = 1

// maxFrame bounds what a peer can make us allocate.
const maxFrame = 16 << 20

// A request is one frame of JSON, then the frames of its attachment, if any, then an empty frame.
type request struct {
	Version int
	Method  string
	Body    json.RawMessage
}

type reply struct {
	Body  json.RawMessage `json:",omitempty"`
	Error string          `json:",omitempty"`
}

// A frame is a 4-byte big-endian length and that many bytes.
func writeFrame(w io.Writer, frame []byte) error {
	if len(frame) > maxFrame {
		return oversized(len(frame))
	}
	if _, err := w.Write(binary.BigEndian.AppendUint32(nil, uint32(len(frame)))); err != nil || len(frame) == 0 {
		return err
	}
	_, err := w.Write(frame)
	return err
}

func readFrame(r io.Reader) ([]byte, error) {
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if length > maxFrame {
		return nil, oversized(int(length))
	}
	frame := make([]byte, length)
	_, err := io.ReadFull(r, frame)
	return frame, err
}

func oversized(length int) error {
	return fmt.Errorf("a message of %d bytes is over the limit of %d", length, maxFrame)
}

func writeMessage(w io.Writer, message any) error {
	frame, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return writeFrame(w, frame)
}

// attachmentWriter cuts what is written to it into frames.
type attachmentWriter struct{ stream io.Writer }

func (a attachmentWriter) Write(data []byte) (int, error) {
	for frame := range slices.Chunk(data, 1<<20) {
		if err := writeFrame(a.stream, frame); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// attachmentReader joins them up again.
type attachmentReader struct {
	frames <-chan []byte
	unread []byte
	ended  bool
}

func (a *attachmentReader) Read(data []byte) (int, error) {
	if len(a.unread) == 0 && !a.ended {
		a.unread = <-a.frames
		a.ended = len(a.unread) == 0
	}
	if a.ended {
		return 0, io.EOF
	}
	n := copy(data, a.unread)
	a.unread = a.unread[n:]
	return n, nil
}
