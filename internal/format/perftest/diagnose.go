package perftest

import (
	"regexp"
	"strings"
	"unicode"
)

// A Trouble is why a tool failed.
type Trouble struct {
	// Quote is the telling line.
	Quote      string
	Cause, Fix string
	// OnLink marks evidence against the link or the port, as opposed to the set-up.
	OnLink bool
	// Echo marks a message that says only that the other side died, whose own output has the cause.
	Echo bool
}

// Diagnose looks through one side's stdout and stderr, or both sides'.
func Diagnose(output string) (Trouble, bool) {
	for _, s := range symptoms {
		if found := s.pattern.FindStringIndex(output); found != nil {
			s.Quote = lineAround(output, found[0])
			return s.Trouble, true
		}
	}
	return Trouble{}, false
}

func lineAround(text string, at int) string {
	const longest = 200
	start := max(strings.LastIndexAny(text[:at], "\r\n")+1, at-longest/2)
	line, _, _ := strings.Cut(text[start:min(start+longest, len(text))], "\n")
	words := strings.FieldsFunc(strings.ToValidUTF8(line, ""), func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return strings.Join(words, " ")
}

type symptom struct {
	pattern *regexp.Regexp
	Trouble
}

func setUp(pattern, cause, fix string) symptom {
	return symptom{regexp.MustCompile(pattern), Trouble{Cause: cause, Fix: fix}}
}

func onLink(pattern, cause, fix string) symptom {
	s := setUp(pattern, cause, fix)
	s.OnLink = true
	return s
}

func echo(pattern, cause, fix string) symptom {
	s := setUp(pattern, cause, fix)
	s.Echo = true
	return s
}

// status matches a completion's status, with or without the name that newer builds give it.
func status(codes string) string { return `Failed status:? (?:[A-Za-z_ ]+\()?(?:` + codes + `)\b` }
