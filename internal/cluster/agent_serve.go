package cluster

import (
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/hashicorp/yamux"

	"ridgeline/internal/cluster/container"
	"ridgeline/internal/inventory"
)

// AgentCommand is the argument that makes the binary an agent on its standard input and output.
const AgentCommand = container.AgentCommand

// An Identity is what every process of a run must have in common.
type Identity struct {
	Version string
	// Command is the command and the flags that matter, in a fixed order. An agent that we started has none.
	Command string
}

// A greeting is an agent's first frame. After it, the stream is a yamux session with a stream for each worker.
type greeting struct {
	Protocol int
	Identity
	Host, Address string
	Task, Tasks   int
	// SelfLogin says that the agent's ssh login came from its own machine, as from a jump host or the coordinator.
	SelfLogin bool
}

func greet(w io.Writer, g greeting) error {
	g.Protocol, g.Host = protocolVersion, hostname()
	return writeMessage(w, g)
}

func hostname() string {
	name, _ := inventory.Host()
	return name
}

// A startOrder opens a worker's stream. It can start nothing but this program.
type startOrder struct {
	Name string
	// Exports may refer to the agent's variables, as $NAME. Env is taken as it is.
	Exports, Env []string
	// Container asks, in place of a worker, for an agent in this container.
	Container *container.Spec `json:",omitempty"`
}

// ServeAgent serves the coordinator that started it over ssh or in a container, until the stream closes.
func ServeAgent(version string) error {
	// A write to a coordinator that has gone must not end the agent before it has cleared up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	address, selfLogin := readSSHConnection(os.Getenv("SSH_CONNECTION"))
	if err := greet(os.Stdout, greeting{Identity: Identity{Version: version}, Address: address, SelfLogin: selfLogin}); err != nil {
		return err
	}
	// The copy lets a session that has timed out stop reading: a Read of standard input cannot be interrupted.
	input, feed := io.Pipe()
	go func() {
		_, err := io.Copy(feed, os.Stdin)
		feed.CloseWithError(err)
	}()
	return serveWorkers(struct {
		io.ReadCloser
		io.Writer
	}{input, os.Stdout})
}

// serveWorkers returns once the stream has closed and every worker is gone.
func serveWorkers(stream io.ReadWriteCloser) error {
	session, err := yamux.Server(stream, sessionConfig())
	if err != nil {
		return err
	}
	defer session.Close()
	var log heldLog
	if logStream, err := session.OpenStream(); err == nil {
		log.releaseTo(logStream)
	}
	var relays sync.WaitGroup
	defer relays.Wait()
	for {
		stream, err := session.AcceptStream()
		if err != nil {
			return nil
		}
		relays.Go(func() { relay(stream, &log) })
	}
}

// relay joins a stream to a new worker. When either ends, so does the other.
func relay(stream *yamux.Stream, log io.Writer) {
	defer stream.Close()
	var order startOrder
	if readMessage(stream, &order) != nil {
		return
	} else if order.Container != nil {
		serveContainer(stream, *order.Container, log)
		return
	}
	c, err := startChild(&signedLog{name: order.Name, to: log}, append(expand(order.Exports), order.Env...), true)
	if err != nil {
		_ = writeMessage(stream, reply{Lost: err.Error()}) // a closed stream needs no explanation
		return
	}
	go func() {
		// A worker that has died takes no more, and the coordinator must finish writing to hear why.
		if _, err := io.Copy(c, stream); err != nil {
			_, _ = io.Copy(io.Discard, stream)
		}
		c.Close()
	}()
	// Whole frames only, so that the last word is never spliced into half of one.
	for err == nil {
		var frame []byte
		if frame, err = readFrame(c); err == nil {
			err = writeFrame(stream, frame)
		}
	}
	c.Close()
	_ = writeMessage(stream, reply{Lost: c.fate()}) // as above
}

// expand replaces $NAME and ${NAME} as a shell's exports would, in order, and runs nothing.
func expand(exports []string) (env []string) {
	set := map[string]string{}
	for _, export := range exports {
		name, value, _ := strings.Cut(export, "=")
		set[name] = os.Expand(value, func(other string) string {
			if value, ok := set[other]; ok {
				return value
			}
			return os.Getenv(other)
		})
		env = append(env, name+"="+set[name])
	}
	return env
}
