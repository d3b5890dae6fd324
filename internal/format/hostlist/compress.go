package hostlist

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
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
