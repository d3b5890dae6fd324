package hostlist

import (
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	for list, want := range map[string]string{
		"gpu[08-10,15],login": "gpu08 gpu09 gpu10 gpu15 login", "r[1-2]n[1-2].lab": "r1n1.lab r1n2.lab r2n1.lab r2n2.lab",
		" a\r\nb, me@c ,": "a b me@c", "10.0.0.[9-10] ::1": "10.0.0.9 10.0.0.10 ::1",
	} {
		if hosts, err := Expand(list); err != nil || strings.Join(hosts, " ") != want {
			t.Errorf("%q: %v, %v", list, hosts, err)
		}
	}
	for list, want := range map[string]string{
		",": "no host", "n[1-": "with no ]", "n[a-c]": "not a number", "n[1-999999999999]": "more than", "n[1-200][1-200]": "more than",
		"-oProxyCommand=x": "not a host", "a;b": "not a host", "$(id)": "not a host",
	} {
		if _, err := Expand(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", list, err)
		}
	}
}
