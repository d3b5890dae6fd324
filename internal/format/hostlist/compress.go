package hostlist

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/partition"
)

var digits = regexp.MustCompile(`\d+`)

// Compress is the inverse of Expand. It keeps the order, which decides pairs, so only neighbours share brackets.
func Compress(hosts []string) string {
	var entries []string
	for len(hosts) > 0 {
		entry, taken := firstEntry(hosts)
		entries, hosts = append(entries, entry), hosts[taken:]
	}
	return strings.Join(entries, ",")
}

// firstEntry takes the leading hosts that differ in just one number.
func firstEntry(hosts []string) (entry string, taken int) {
	entry, taken = hosts[0], 1
	for _, span := range digits.FindAllStringIndex(hosts[0], -1) {
		before, after := hosts[0][:span[0]], hosts[0][span[1]:]
		if numbers := numbersBetween(before, after, hosts); len(numbers) > taken {
			entry, taken = before+"["+compressRanges(numbers)+"]"+after, len(numbers)
		}
	}
	return entry, taken
}

func numbersBetween(before, after string, hosts []string) (numbers []string) {
	for _, host := range hosts {
		rest, starts := strings.CutPrefix(host, before)
		number, ends := strings.CutSuffix(rest, after)
		if _, err := strconv.ParseUint(number, 10, 64); !starts || !ends || err != nil || len(number) > 18 {
			break
		}
		numbers = append(numbers, number)
	}
	return numbers
}

func compressRanges(numbers []string) string {
	var ranges []string
	for len(numbers) > 0 {
		text, n := numbers[0], 1
		first, _ := strconv.Atoi(text) // 18 digits fit
		for n < len(numbers) && numbers[n] == fmt.Sprintf("%0*d", len(text), first+n) {
			n++
		}
		if n > 1 {
			text += "-" + numbers[n-1]
		}
		ranges, numbers = append(ranges, text), numbers[n:]
	}
	return strings.Join(ranges, ",")
}

// ForSlurm sorts the hosts, and puts brackets only at the end of a name: Slurm 22.05 refuses any text after them.
func ForSlurm(hosts []string) string {
	stem := func(host string) string { return strings.TrimRight(host, "0123456789") }
	hosts = slices.SortedFunc(slices.Values(hosts), func(a, b string) int {
		return cmp.Or(strings.Compare(stem(a), stem(b)), len(a)-len(b), strings.Compare(a, b))
	})
	var entries []string
	for _, alike := range partition.By(hosts, stem) {
		entries = append(entries, Compress(alike))
	}
	return strings.Join(entries, ",")
}
