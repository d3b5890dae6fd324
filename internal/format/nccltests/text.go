package nccltests

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"ridgeline/internal/format/logtext"
	"ridgeline/internal/result"
)

// IsLandmark is true of a line that only these programs print, with or without a launcher's tag.
func IsLandmark(line string) bool {
	return strings.Contains(line, "algbw") && strings.Contains(line, "busbw") && strings.Contains(line, "type") ||
		strings.Contains(line, "# nThread") || strings.Contains(line, "# Collective test starting") || strings.Contains(line, "ccl-tests version")
}

// ReadText turns every run in a log into records. The file's name may settle which collective an old log is of.
// The notes say what had to be inferred.
func ReadText(text, fileName string) (records []result.Record, notes []string) {
	r := reader{overlapping: overlapping(text)}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		r.read(line)
		if s := r.latest(); s != nil && !s.ended && mentionsRCCL(line) {
			s.impl = "rccl"
		}
	}
	r.dropPartial()
	disown(r.sweeps)
	for _, s := range r.sweeps {
		more, said := s.records(fileName)
		records, notes = append(records, more...), append(notes, said...)
	}
	return records, notes
}

type reader struct {
	sweeps []*sweep
	// overlapping says that runs wrote to the log at the same time.
	overlapping bool
	// partial has the cells of a row that other output broke into.
	partial   []string
	mentioned string
	// inPlaceOnly is from the line over the columns' names.
	inPlaceOnly bool
}

var (
	libraryNoise = regexp.MustCompile(`(?:\[[\d :.-]+\] )?(N/A)?(?:[A-Za-z][\w.-]*)?:\d+:\d+ \[-?\d+\] .*|[NR]CCL version .*`)
	failure      = regexp.MustCompile(`(?:[A-Za-z][\w.-]*: )?Test (?:(?:NCCL|RCCL|CUDA|HIP) failure|timeout \().*|^(?:NCCL|Cuda) failure .*`)
	lastWords    = regexp.MustCompile(`NCCL WARN|Test failure|(?:srun|slurmstepd): error|(?:mpirun|prterun) (?:noticed|detected)|Segmentation fault|Killed|^did not finish:`)
	program      = regexp.MustCompile(`\b([a-z_]+)_perf(?:_mpi)?\b`)
	footer       = regexp.MustCompile(`Out of bounds values\s*:\s*(\S+)\s*(\w*)`)
	average      = regexp.MustCompile(`Avg bus bandwidth\s*:\s*(\S+)\s+FAILED`)
)

func (r *reader) read(line string) {
	if line == "" {
		return
	}
	if strings.Contains(line, "Test ") || strings.Contains(line, " failure ") {
		// A table or a page may only quote the message.
		if at := failure.FindStringIndex(line); at != nil && !strings.ContainsAny(line[:at[0]], `,"<`) {
			r.readCells(strings.Fields(line[:at[0]]))
			r.fail(logtext.Quote(line[at[0]:]))
			return
		}
	}
	switch s := r.latest(); {
	case line[0] >= '0' && line[0] <= '9' && r.readCells(strings.Fields(withoutNoise(line))):
	case strings.Contains(line, "NCCL INFO"):
	case strings.Contains(line, "Out of bounds values"):
		r.end(footer.FindStringSubmatch(line))
	case strings.Contains(line, "Avg bus bandwidth"):
		if found := average.FindStringSubmatch(line); found != nil && s != nil {
			s.underMinimum = logtext.Quote(found[1])
		}
	case r.readPreamble(line):
	case s != nil && s.lastWords == "" && lastWords.MatchString(line):
		s.lastWords = logtext.Quote(line)
	case strings.Contains(line, "_perf") && !strings.Contains(line, "concluded"):
		if found := program.FindStringSubmatch(line); found != nil {
			r.mentioned = found[1]
		}
	}
}

// withoutNoise takes off a message of the library's that began in the middle of a row.
func withoutNoise(line string) string {
	if !strings.Contains(line, "CCL ") {
		return line
	}
	return libraryNoise.ReplaceAllString(line, "$1")
}

func (r *reader) latest() *sweep {
	if len(r.sweeps) == 0 {
		return nil
	}
	return r.sweeps[len(r.sweeps)-1]
}

// readCells takes a row, its start or its rest. It reports false for any other line.
func (r *reader) readCells(cells []string) bool {
	open := r.open(func(s *sweep) bool { return s.layout != nil })
	if len(open) == 0 || len(cells) == 0 {
		return false
	}
	s := open[0]
	if _, _, starts := s.layout.readNames(cells); starts {
		r.dropPartial()
	} else if _, isFigure := logtext.Figure(cells[0]); r.partial == nil || !isFigure {
		return false
	} else {
		cells = slices.Concat(r.partial, cells)
	}
	sized, figures, _ := s.layout.readNames(cells)
	if r.partial = nil; s.layout.readFigures(&sized, figures) {
		s = owner(open, sized)
		s.rows, s.stage = append(s.rows, sized), atRows
	} else if r.partial = cells; len(figures) > s.layout.placements*s.layout.width {
		r.dropPartial()
	}
	return true
}

// dropPartial gives up on a row's rest.
func (r *reader) dropPartial() {
	if open := r.open(func(s *sweep) bool { return s.layout != nil }); r.partial != nil && len(open) > 0 {
		sized, _, _ := open[0].layout.readNames(r.partial)
		open[0].unfinished = &sized
	}
	r.partial = nil
}

// fail keeps the first message, since the other ranks' follow from it.
func (r *reader) fail(message string) {
	r.dropPartial()
	s := r.latest()
	if s == nil {
		s = r.begin()
	}
	s.failure = cmp.Or(s.failure, message)
}

func (r *reader) end(found []string) {
	r.dropPartial()
	open := r.open(func(s *sweep) bool { return s.layout != nil })
	if found == nil || len(open) == 0 {
		return
	}
	// Of runs that overlap, the one that is furthest on ends first.
	s := slices.MaxFunc(open, func(a, b *sweep) int { return len(a.rows) - len(b.rows) })
	if s.ended = true; found[1] != "0" || found[2] == "FAILED" {
		s.outOfBounds = logtext.Quote(found[1])
	}
}
