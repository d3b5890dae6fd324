package human

import "testing"

func TestWording(t *testing.T) {
	for _, c := range [][2]string{
		{SI(3.086e12, "B/s"), "3.09 TB/s"},
		{SI(999.7e9, "B/s"), "1.00 TB/s"},
		{SI(99.96e9, "B/s"), "100 GB/s"},
		{SI(0, "B/s"), "0 B/s"},
		{List([]string{"a"}), "a"},
		{List([]string{"a", "b", "c"}), "a, b and c"},
		{Round(1e10, "FLOP/s"), "10 GFLOP/s"},
		{Microseconds(0.25), "250 ns"},
		{Microseconds(1000), "1.00 ms"},
		{Microseconds(2.5e9), "2500 s"},
		{Percent(0.984), "98%"},
		{Percent(0.012), "1.2%"},
		{Percent(0.0001), "<0.1%"},
		{Count(1 << 26), "2^26"},
		{Count(1<<26 + 1), "67108865"},
		{Count(16384), "16384"},
		{Plural(1, "thread"), "1 thread"},
		{Printable("é 行\t\x1b\xff\uffff"), "é 行\\t\\x1b\ufffd\\uffff"},
		{Join(", ", "", "a", "", "b"), "a, b"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
