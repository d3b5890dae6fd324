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
const protocolVersion = 5

// maxFrame bounds what a peer can make us allocate.
const maxFrame = 16 << 20

// A request is one frame of JSON, then the frames of its attachment, if any, then an empty frame.
type request struct {
	Version int
	Method  string
	Body    json.RawMessage
}

// A reply is a worker's frame. A request is answered by any number of replies with a Heartbeat, and then one without.
type reply struct {
	Heartbeat *Heartbeat      `json:"Pulse,omitempty"`
	Body      json.RawMessage `json:",omitempty"`
	Error     string          `json:",omitempty"`
	// Lost is the exit reason of a worker that ended. The agent sends it.
	Lost string `json:",omitempty"`
	// Cause keeps the type of the Error, if it is a registered one.
	Cause *typedError `json:",omitempty"`
}

// writeFrame writes a 4-byte big-endian length, and then that many bytes.
func writeFrame(w io.Writer, frame []byte) error {
	if len(frame) > maxFrame {
		return frameSizeError(len(frame))
	}
	_, err := w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
	return err
}

func readFrame(r io.Reader) ([]byte, error) {
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if length > maxFrame {
		return nil, frameSizeError(length)
	}
	frame := make([]byte, length)
	_, err := io.ReadFull(r, frame)
	return frame, err
}

// A frameSizeError is the length of a frame that is over maxFrame.
type frameSizeError int

func (size frameSizeError) Error() string {
	return fmt.Sprintf("a message of %d bytes is over the limit of %d", int(size), maxFrame)
}

func writeMessage(w io.Writer, message any) error {
	frame, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return writeFrame(w, frame)
}

func readMessage(r io.Reader, message any) error {
	frame, err := readFrame(r)
	if err != nil {
		return err
	}
	return json.Unmarshal(frame, message)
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

// attachmentReader reads an attachment's frames as one stream, which ends at an empty frame.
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
