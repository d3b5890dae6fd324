package nccl

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A Log reads what NCCL prints, since no call returns which network it chose.
type Log struct {
	network atomic.Value
	// synced receives a value each time syncLine has been read.
	synced chan struct{}
}

var networkLine = regexp.MustCompile(`NCCL INFO Using network (\S.*)`)

// syncLine is written after NCCL's lines, so that its arrival shows that they have all been read.
const syncLine = "ridgeline: NCCL has started\n"

// CaptureLog redirects the process's stdout to the one Log, which passes every line on to stderr.
var CaptureLog = sync.OnceValues(func() (*Log, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	log := &Log{synced: make(chan struct{})}
	go log.scan(reader)
	return log, unix.Dup2(int(writer.Fd()), unix.Stdout)
})

func (l *Log) scan(r io.Reader) {
	lines := bufio.NewReader(r)
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		if strings.HasSuffix(line, syncLine) {
			l.synced <- struct{}{}
		} else if match := networkLine.FindStringSubmatch(line); match != nil {
			l.network.Store(strings.TrimSpace(match[1]))
		}
		fmt.Fprint(os.Stderr, line)
	}
}

// Network returns the network that NCCL has said it uses, or "". It first waits for all that has been printed to be read.
func (l *Log) Network() string {
	if _, err := unix.Write(unix.Stdout, []byte(syncLine)); err == nil {
		<-l.synced
	}
	network, _ := l.network.Load().(string)
	return network
}
