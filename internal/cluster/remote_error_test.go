package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
)

type quotaError struct{ Limit int }

func (e *quotaError) Error() string { return fmt.Sprint("over ", e.Limit) }

func TestAHandlersErrorKeepsItsTextAndARegisteredType(t *testing.T) {
	RegisterError[*quotaError]("quota")
	for _, c := range []struct {
		sent  error
		typed bool
	}{
		{fmt.Errorf("opening: %w", &quotaError{Limit: 7}), true},
		{errors.New("over 7"), false},
	} {
		var stream bytes.Buffer
		var answer reply
		if err := errors.Join(writeMessage(&stream, errorReply(c.sent)), readMessage(&stream, &answer)); err != nil {
			t.Fatal(err)
		}
		got := answer.remoteError()
		quota, typed := errors.AsType[*quotaError](got)
		if got.Error() != c.sent.Error() || typed != c.typed || typed && quota.Limit != 7 {
			t.Errorf("%v arrived as %#v", c.sent, got)
		}
	}
}
