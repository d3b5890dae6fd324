package perftest

import (
	"regexp"
	"strings"
	"testing"
)

// checkDiagnosis wants "kind: pattern of the quote", or "" for no diagnosis.
func checkDiagnosis(t *testing.T, output, want string) {
	t.Helper()
	got, found := Diagnose(output)
	kind, quote, _ := strings.Cut(want, ": ")
	kindMatches := got.OnLink == (kind == "link") && got.Secondary == (kind == "secondary")
	quoteMatches := regexp.MustCompile(quote).MatchString(got.Quote)
	unexplained := found && (got.Cause == "" || got.Fix == "")
	if found != (want != "") || !kindMatches || !quoteMatches || unexplained {
		t.Errorf("%q: got %+v, want %s", output, got, want)
	}
}

func TestDiagnoseQuotesTheLineWithTheCause(t *testing.T) {
	const afterwards = "\nethernet_read_keys: Couldn't read remote address\n Failed to exchange data between server and clients\n"
	for output, want := range map[string]string{
		"Device not recognized to implement inline feature. Disabling it\n": "",

		afterwards:                                  "secondary: ^ethernet_read_keys: Couldn't read remote address$",
		"Couldn't connect to n1:1516\r\n":           "set-up: ^Couldn't connect to n1:1516$",
		" Unable to init the socket connection":     "set-up: Unable to init",
		" Did not detect devices \n":                "set-up: Did not detect",
		"Couldn't allocate MR\nfailed to create mr": "set-up: ^Couldn't allocate MR$",
		"Failed to modify QP 9 to RTR":              "link: RTR",
		" Did not get Message for 120 Seconds":      "link: 120 Seconds",
		" Parser function exited with Error":        "set-up: Parser",

		" Port number 1 state is Down\n Couldn't get context for the device":  "link: Down",
		"Couldn't listen to port 1516\n Unable to init the socket connection": "set-up: listen",
		"duration mismatch: local=5, remote=10" + afterwards:                  "set-up: duration mismatch",
		" Completion with error at client\n Failed status 12: wr_id 0 syndrom 0x81" + afterwards: "link: " +
			"^Failed status 12: wr_id 0 syndrom 0x81$",
		" Failed status 12 (transport retry counter exceeded): wr_id 0":             "link: status 12",
		" Failed status transport retry counter exceeded (12): wr_id 0":             "link: retry",
		" Completion with error at client\n Failed status 5: wr_id 12 syndrom 0xf9": "set-up: status 5",
		"Perftest supports CUDA latency tests with read/send verbs only":            "set-up: CUDA latency",
		"ib_write_bw: error while loading shared libraries: libamdhip64.so.7":       "set-up: libamdhip64",
	} {
		checkDiagnosis(t, output, want)
	}
}
