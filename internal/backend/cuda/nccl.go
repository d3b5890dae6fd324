package cuda

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"ridgeline/internal/device"
)

// NCCLVariable names a library to load in place of the loader's choice.
const NCCLVariable = "RIDGELINE_NCCL"

var nccl = &library{
	title:   "NCCL",
	files:   []string{cmp.Or(os.Getenv(NCCLVariable), "libnccl.so.2")},
	remedy:  "install libnccl2, or set " + NCCLVariable + " to a copy, such as the one in PyTorch's nvidia/nccl/lib",
	explain: explainNCCL,
}

// explainNCCL adds the library's last warning, which names the cause where the status only gives its kind.
func explainNCCL(l *library, status uintptr) string {
	kind, _, _ := strings.Cut(explainWith("ncclGetErrorString")(l, status), " (run with")
	if warning := explainWith("ncclGetLastError")(l, 0); warning != "" {
		return kind + ": " + warning
	}
	return kind
}

// NCCLVersion returns an *device.Absent where there is no library.
func NCCLVersion() (device.NCCLVersion, error) {
	var code int32
	err := nccl.call("ncclGetVersion", uintptr(unsafe.Pointer(&code)))
	if code < 10000 { // up to 2.8, the major version counted thousands
		code = code/1000*10000 + code%1000
	}
	return device.NCCLVersion(code), err
}

// ncclPath asks the loader which file it took.
func ncclPath() string {
	var found struct {
		path *byte
		_    [3]uintptr
	}
	dladdr, _ := purego.Dlsym(purego.RTLD_DEFAULT, "dladdr") // without either symbol the path is ""
	if symbol, _ := purego.Dlsym(nccl.handle, "ncclGetVersion"); dladdr != 0 {
		purego.SyscallN(dladdr, symbol, uintptr(unsafe.Pointer(&found)))
	}
	return unix.BytePtrToString(found.path)
}

// An ncclID is how ranks find each other. It holds the address of a listener in the process that made it.
type ncclID struct{ words [16]uint64 }

// ncclInitRank is apart from library.call, which cannot pass a struct by value.
func ncclInitRank(communicator *uintptr, ranks int, id ncclID, rank int) error {
	const function = "ncclCommInitRank"
	address, err := purego.Dlsym(nccl.handle, function)
	if err != nil {
		return err
	}
	var initRank func(*uintptr, int32, ncclID, int32) int32
	purego.RegisterFunc(&initRank, address)
	return nccl.failure(function, initRank(communicator, int32(ranks), id, int32(rank)))
}

// An ncclLog reads what NCCL prints, since no call tells which network it chose.
type ncclLog struct {
	network atomic.Value
	synced  chan struct{}
}

var networkLine = regexp.MustCompile(`NCCL INFO Using network (\S.*)`)

const syncLine = "ridgeline: NCCL has started"

// tapNCCLLog takes over descriptor 1, and passes every line on to stderr.
var tapNCCLLog = sync.OnceValues(func() (*ncclLog, error) {
	printed, printer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer printer.Close()
	log := &ncclLog{synced: make(chan struct{})}
	go func() {
		for lines := bufio.NewReader(printed); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			} else if strings.HasSuffix(line, syncLine+"\n") {
				log.synced <- struct{}{}
			} else if match := networkLine.FindStringSubmatch(line); match != nil {
				log.network.Store(strings.TrimSpace(match[1]))
			}
			fmt.Fprint(os.Stderr, line)
		}
	}()
	return log, unix.Dup2(int(printer.Fd()), 1)
})

// chosenNetwork first waits for all that has been printed to be read.
func (l *ncclLog) chosenNetwork() string {
	if _, err := unix.Write(1, []byte(syncLine+"\n")); err == nil {
		<-l.synced
	}
	network, _ := l.network.Load().(string)
	return network
}
