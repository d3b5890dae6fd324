package main

import (
	"strings"
	"testing"
)

func TestASessionStartsOnceAndAgainAfterItDies(t *testing.T) {
	const script = `read q; echo "{\"name\": \"$$\"}"; read q; echo '{"error": "no such recipe"}'; read q; echo "{\"name\": \"$$\"}"
		read q; echo 'illegal address' >&2; exit 1`
	s := &session{ctx: t.Context(), argv: []string{"sh", "-c", script}}
	defer s.close()
	var names []string
	for i, want := range []string{"", "no such recipe", "", "illegal address", ""} {
		r, err := s.call(request{Seconds: 1})
		if (err == nil) != (want == "") || err != nil && !strings.HasSuffix(err.Error(), want) {
			t.Fatalf("request %d: got %v, want %q", i, err, want)
		}
		names = append(names, r.Name)
	}
	if names[0] != names[2] || names[0] == names[4] {
		t.Errorf("the processes were %q", names)
	}
}
