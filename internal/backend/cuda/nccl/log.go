package nccl

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"ridgeline/internal/format/nccllog"
)

const (
	// The ranks of a job share jobLogBytes of the workers' log, but each has between minRankLogBytes and maxRankLogBytes.
	jobLogBytes     = 64 << 20
	minRankLogBytes = 8 << 10
	maxRankLogBytes = 4 << 20
	// maxLateWarnings is how many warnings are still forwarded after the limit, since the last lines say why a job failed.
	maxLateWarnings = 50
)

// neededSubsystems are the values of NCCL_DEBUG_SUBSYS whose lines package nccllog reads. None prints during a timed call.
var neededSubsystems = []string{"INIT", "BOOTSTRAP", "ENV", "NET"}

// A Log reads what NCCL prints, since no call returns which transports it chose.
type Log struct {
	// synced receives a value each time syncLine has been read.
	synced chan struct{}

	mu      sync.Mutex
	summary nccllog.Summary
	// limit is how many bytes may be forwarded to stderr, and printed is how many NCCL has printed.
	limit, printed int
	lateWarnings   int
}

// syncLine is written after NCCL's lines, so that its arrival shows that they have all been read.
const syncLine = "ridgeline: reading NCCL's log\n"

// CaptureLog turns NCCL's log on, and redirects the process's stdout to a Log, which forwards the lines to stderr.
// Call it before any NCCL function, since NCCL reads its settings when it first logs. Every call returns the same Log.
var CaptureLog = sync.OnceValues(func() (*Log, error) {
	if err := enableLog(); err != nil {
		return nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	log := newLog()
	go log.scan(reader, os.Stderr)
	return log, unix.Dup2(int(writer.Fd()), unix.Stdout)
})

func newLog() *Log {
	return &Log{synced: make(chan struct{}), summary: nccllog.Summary{}, limit: maxRankLogBytes}
}

// enableLog sets NCCL's variables so that it prints what the user asked for, and what a Log needs.
func enableLog() error {
	level := "INFO"
	if strings.EqualFold(os.Getenv("NCCL_DEBUG"), "TRACE") {
		level = "TRACE"
	}
	return errors.Join(
		os.Setenv("NCCL_DEBUG", level),
		os.Setenv("NCCL_DEBUG_SUBSYS", withNeededSubsystems(os.Getenv("NCCL_DEBUG_SUBSYS"))),
		os.Setenv("NCCL_DEBUG_FILE", "/dev/stdout"), // NCCL does not buffer a file that it is given by name
	)
}

// withNeededSubsystems adds neededSubsystems to a value of NCCL_DEBUG_SUBSYS. After a "^", the list is of those to leave out.
func withNeededSubsystems(setting string) string {
	list, inverted := strings.CutPrefix(strings.ToUpper(setting), "^")
	others := slices.DeleteFunc(strings.Split(list, ","), func(name string) bool {
		return name == "" || slices.Contains(neededSubsystems, name)
	})
	switch {
	case !inverted:
		return strings.Join(append(others, neededSubsystems...), ",")
	case slices.Contains(others, "ALL"):
		return strings.Join(neededSubsystems, ",")
	}
	return "^" + strings.Join(others, ",")
}

// LimitTo limits the log to the share of a process that has localRanks of a job's ranks.
func (l *Log) LimitTo(localRanks, ranks int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.limit = localRanks * min(max(jobLogBytes/ranks, minRankLogBytes), maxRankLogBytes)
}

func (l *Log) scan(from io.Reader, to io.Writer) {
	lines := bufio.NewReader(from)
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		if strings.HasSuffix(line, syncLine) {
			l.synced <- struct{}{}
			continue
		}
		if text := l.add(line); text != "" {
			fmt.Fprint(to, text)
		}
	}
}

// add puts a line into the summary, and returns the text to forward for it, which is "" once the log is over its limit.
func (l *Log) add(line string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.summary.Add(nccllog.Message(line))
	before := l.printed
	l.printed += len(line)
	switch {
	case l.printed <= l.limit:
		return line
	case before <= l.limit:
		return fmt.Sprintf("%sridgeline: NCCL's log is cut here, at %d bytes; only warnings follow\n", line, l.printed)
	case strings.Contains(line, "NCCL WARN") && l.lateWarnings < maxLateWarnings:
		l.lateWarnings++
		return line
	}
	return ""
}

// Network returns the network that NCCL has said it uses, or "".
func (l *Log) Network() string { return nccllog.Summarize(l.TransportLines()).NetworkName() }

// TransportLines returns the log's distinct lines about transports. It first waits until all that NCCL has printed has been read.
func (l *Log) TransportLines() []string {
	if _, err := unix.Write(unix.Stdout, []byte(syncLine)); err == nil {
		<-l.synced
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.summary.Messages()
}
