// Package hostlist reads and writes Slurm's notation for sets of hosts: "gpu[01-03,07],login".
package hostlist

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"ridgeline/internal/partition"
)

// MaxHosts bounds a list, so that a typo cannot name millions.
const MaxHosts = 16384

var errTooMany = fmt.Errorf("there are more than %d hosts", MaxHosts)

// validHost matches a host or a user@host with no character that a shell, or ssh's options, would read as anything else.
var validHost = regexp.MustCompile(`^([\w][\w.-]*@)?[\w:][\w.:%-]*$`)

const maxNameLength = 253

// Check refuses what cannot be a host, or a user@host.
func Check(host string) error {
	if len(Name(host)) > maxNameLength || !validHost.MatchString(host) {
		return fmt.Errorf("%.60q is not a host's name or address", host)
	}
	return nil
}

// Name is a host without any "user@", as records have it.
func Name(login string) string { return login[strings.LastIndex(login, "@")+1:] }

// Names returns the Name of each login, without repeats.
func Names(logins []string) []string { return partition.Keys(logins, Name) }

// Expand returns the hosts of a list, in order and with any repeats. Commas and white space separate entries.
func Expand(list string) (hosts []string, err error) {
	inBrackets := false
	entries := strings.FieldsFunc(list, func(r rune) bool {
		switch r {
		case '[':
			inBrackets = true
		case ']':
			inBrackets = false
		}
		return !inBrackets && (r == ',' || unicode.IsSpace(r))
	})
	for _, entry := range entries {
		more, err := expandEntry(entry, MaxHosts-len(hosts))
		if err != nil {
			return nil, err
		}
		for _, host := range more {
			if err := Check(host); err != nil {
				return nil, err
			}
		}
		hosts = append(hosts, more...)
	}
	if len(hosts) == 0 {
		return nil, errors.New("no host is named")
	}
	return hosts, nil
}

func expandEntry(entry string, limit int) ([]string, error) {
	hosts := []string{""}
	for rest := entry; rest != ""; {
		text, bracketed, opened := strings.Cut(rest, "[")
		numbers := []string{""}
		rest = ""
		if opened {
			ranges, after, closed := strings.Cut(bracketed, "]")
			if !closed {
				return nil, fmt.Errorf("%.60q has a [ with no ]", entry)
			}
			var err error
			if numbers, err = expandRanges(ranges); err != nil {
				return nil, err
			}
			rest = after
		}
		if len(hosts)*len(numbers) > limit {
			return nil, errTooMany
		}
		var longer []string
		for _, host := range hosts {
			for _, number := range numbers {
				longer = append(longer, host+text+number)
			}
		}
		hosts = longer
	}
	return hosts, nil
}

var numberRange = regexp.MustCompile(`^\s*(\d{1,18})(?:-(\d{1,18}))?\s*$`)

// expandRanges expands the text between brackets, such as "01-03,07". It pads each number to the width of its range's first.
func expandRanges(ranges string) (numbers []string, err error) {
	for span := range strings.SplitSeq(ranges, ",") {
		ends := numberRange.FindStringSubmatch(span)
		if ends == nil {
			return nil, fmt.Errorf("%.60q is not a number or a range such as 01-16", span)
		}
		first, _ := strconv.Atoi(ends[1]) // 18 digits fit
		last := first
		if ends[2] != "" {
			last, _ = strconv.Atoi(ends[2])
		}
		if last < first {
			return nil, fmt.Errorf("the range %s runs backwards", span)
		}
		if len(numbers)+last-first >= MaxHosts {
			return nil, errTooMany
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(ends[1]), n))
		}
	}
	return numbers, nil
}
