package kernellog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// A ScanRequest asks for the hardware faults in the kernel log after a given line.
// Unlike a Log it keeps no file open, so successive scans can run in different processes.
type ScanRequest struct {
	// After is the Last line of an earlier Scan. If it is empty, the scan starts at boot, or where the log was last cleared.
	After string
	// UseSudo allows "sudo -n dmesg" where there is a /dev/kmsg that cannot be read.
	UseSudo bool
}

// A Scan is the answer to a ScanRequest.
type Scan struct {
	// Matches are oldest first. A message that repeats is kept once.
	Matches []Match
	// Last is the log's last line.
	Last string
	// Overrun says that the log no longer has the request's After, so that later lines may be lost too.
	Overrun bool
}

// maxPerTopic bounds the matches of each kind and Xid separately, so that a flood of one cannot hide another.
const maxPerTopic = 16

// hardwareWords is a quick filter: every line that reports a hardware fault has one of them.
// Running Classify's patterns on every line of a long log would be too slow.
var hardwareWords = []string{
	"Xid", "NVRM", "amdgpu", "AER", "PCIe Bus", "DPC", "mce:", "achine check", "Hardware Error", "EDAC", "emory failure",
	"health compromised", "fatal error", "Fatal error", "irmware", "insufficient power",
}

// Run scans the log of the machine whose file system is at root.
func (request ScanRequest) Run(root string) (Scan, error) {
	scan := Scan{Overrun: request.After != ""}
	var candidates []string
	var earlier earlierBoot
	visit := func(line string) {
		scan.Last = line
		isStale := earlier.isDetail(line)
		if line == request.After {
			candidates = nil
			scan.Overrun = false
		} else if !isStale && hasHardwareWord(line) {
			candidates = append(candidates, line)
		}
	}
	err := readKmsg(filepath.Join(root, "dev/kmsg"), visit)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrOverrun) && request.UseSudo {
		command := dmesg{command: sudoDmesg, timeout: dmesgTimeout}
		lines, commandErr := command.run()
		for _, line := range lines {
			visit(line)
		}
		if commandErr == nil {
			err = nil
		}
	}
	// Lines that were overwritten while they were being read are the oldest, which a full log loses anyway.
	if err != nil && !errors.Is(err, ErrOverrun) {
		return Scan{}, err
	}
	scan.Matches = distinctMatches(candidates)
	return scan, nil
}

func hasHardwareWord(line string) bool {
	return slices.ContainsFunc(hardwareWords, func(word string) bool { return strings.Contains(line, word) })
}

// An earlierBoot recognizes the error records that the firmware kept from before this boot, in ACPI's Boot Error Record Table (BERT).
type earlierBoot struct {
	inRecord bool // the previous line was part of such a record
}

// isDetail must be given every line in order. It reports whether the line is a detail of an earlier boot's record,
// which would otherwise be taken for a new error. The line with the record's severity is not a detail.
func (e *earlierBoot) isDetail(line string) bool {
	startsRecord := strings.Contains(line, "BERT: Error records from previous boot")
	// The lines of a new error do not match this: they have the record's number, as in "{1}[Hardware Error]".
	continuesRecord := e.inRecord && strings.Contains(line, "] [Hardware Error]")
	e.inRecord = startsRecord || continuesRecord
	return e.inRecord && !strings.Contains(line, "event severity")
}

// distinctMatches classifies the lines. It drops repeats of a message, and keeps at most maxPerTopic matches of each topic.
func distinctMatches(lines []string) (matches []Match) {
	seen := map[string]bool{}
	counts := map[string]int{}
	for _, line := range lines {
		_, message, _ := strings.Cut(line, "] ")
		message = cmp.Or(message, line)
		if seen[message] {
			continue
		}
		seen[message] = true
		event, isXid := ParseXid(line)
		kind, isFault := Xid, isXid
		if !isXid {
			kind, isFault = Classify(line)
		}
		topic := fmt.Sprint(kind, event, IsUncorrected(line))
		if isFault && counts[topic] < maxPerTopic {
			counts[topic]++
			matches = append(matches, Match{Kind: kind, Line: truncate(line)})
		}
	}
	return matches
}

var uncorrected = phrases(`uncorrect\w*`, `UE`, `fatal`, `machine check exception`, `memory failure`, `poison`, `containment event`,
	`recovery failed`, `can't recover`)

// IsUncorrected reports whether a line says that the hardware did not correct its error.
// The firmware's record of a corrected processor error has the field "Uncorrected: false".
func IsUncorrected(line string) bool {
	return uncorrected.MatchString(line) && !strings.Contains(line, "Uncorrected: false")
}
