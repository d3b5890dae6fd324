package verbs

import (
	"bytes"
	"slices"
	"time"
)

// This file checks the data after a test. Every message is a piece of a fixed pattern, and arrives in a slot of a buffer that was zero
// before the test.

// settleTime is how long the last writes are given to reach memory, before a mismatch counts. Writes to a GPU can land after their
// completions, which go to host memory.
const settleTime = 10 * time.Millisecond

// verify compares each slot that has taken a message with the pattern, and zeroes them for the next test.
func (s *session) verify() (verified int64, fault *Fault) {
	filled := s.filledSlots()
	if !slices.Contains(filled, true) {
		return 0, nil
	}
	extent := (len(filled)-1)*s.slots.stride + s.test.Bytes
	found, err := s.compareSlots(filled, extent)
	if err == nil && found.wrong > 0 {
		time.Sleep(settleTime)
		found, err = s.compareSlots(filled, extent)
	}
	if err == nil {
		err = s.memory.Zero(s.targetOffset(), extent)
	}
	switch {
	case err != nil:
		return 0, gpuFault(err)
	case found.wrong > 0:
		return 0, newFault(Corrupt, "", "%d of the %d messages that were checked arrived changed; in the first, byte %d is %#02x and not %#02x",
			found.wrong, found.messages, found.offset, found.got, found.want)
	}
	return int64(found.messages) * int64(s.test.Bytes), nil
}

// compareSlots compares the filled slots, which lie in the target's first extent bytes.
func (s *session) compareSlots(filled []bool, extent int) (found comparison, err error) {
	target, err := s.memory.view(s.targetOffset(), extent)
	if err != nil {
		return found, err
	}
	size := s.test.Bytes
	for slot, isFilled := range filled {
		if isFilled {
			found.add(target[slot*s.slots.stride:][:size], s.pattern[s.slots.shift(slot):][:size])
		}
	}
	return found, nil
}

// filledSlots says which of this end's slots have taken a message.
func (s *session) filledSlots() []bool {
	switch s.test.Verb {
	case Send:
		return s.filled
	case Read:
		return slices.Repeat([]bool{true}, s.picker.used)
	}
	return slices.Repeat([]bool{true}, min(s.peerCount, s.slots.count))
}

// A comparison counts messages, and those that differ from what was sent. It keeps the first byte that does.
type comparison struct {
	messages, wrong int
	offset          int
	got, want       byte
}

func (c *comparison) add(got, want []byte) {
	c.messages++
	if bytes.Equal(got, want) {
		return
	}
	c.wrong++
	if c.wrong > 1 {
		return
	}
	for got[c.offset] == want[c.offset] && c.offset < len(got)-1 {
		c.offset++
	}
	c.got = got[c.offset]
	c.want = want[c.offset]
}
