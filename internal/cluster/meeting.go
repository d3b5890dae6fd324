package cluster

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"ridgeline/internal/cluster/launcher"
	"ridgeline/internal/format/hostlist"
)

const (
	loopback = "127.0.0.1"
	// A job's ports lie under Linux's ephemeral range and Kubernetes' node ports.
	firstPort, portRange = 20000, 10000
	// portsPerJob lets a job move on from a port that is taken.
	portsPerJob = 4
	// handshakePatience is what a stranger gets of our time.
	handshakePatience = 10 * time.Second
)

// A Rendezvous is how the tasks of a launcher's job find task 0.
type Rendezvous struct {
	launcher.Task
	Identity
	// Coordinator is "host" or "host:port", or "" to go by the launcher's hints.
	Coordinator string
	// Timeout bounds the wait for the other tasks.
	Timeout time.Duration
}

// SplitCoordinator returns a port of 0 where none is given.
func SplitCoordinator(text string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(text)
	if err != nil {
		host = strings.Trim(text, "[]")
	} else if port, err = strconv.Atoi(digits); err != nil || port < 1 || port > 65535 {
		return "", 0, fmt.Errorf("%q is not a port from 1 to 65535", digits)
	}
	return host, port, hostlist.Check(host)
}

func (m Rendezvous) digest() [sha256.Size]byte {
	return sha256.Sum256([]byte(m.Launcher + " " + m.Job))
}

func (m Rendezvous) ports() (ports []int) {
	if _, port, _ := SplitCoordinator(m.Coordinator); port != 0 {
		return []int{port}
	}
	digest := m.digest()
	for i := range portsPerJob {
		ports = append(ports, firstPort+int(binary.BigEndian.Uint32(digest[4*i:])%portRange))
	}
	return ports
}

// hosts are where task 0 may be.
func (m Rendezvous) hosts() []string {
	host, _, _ := SplitCoordinator(m.Coordinator)
	switch {
	case m.OneNode:
		return []string{loopback}
	case host != "":
		return []string{host}
	}
	return m.Hints
}

// listenAddress is loopback for a job that is known to be on one node, and otherwise every address.
func (m Rendezvous) listenAddress() string {
	if hosts := m.hosts(); len(hosts) > 0 && hosts[0] == "localhost" {
		return loopback
	} else if len(hosts) > 0 && net.ParseIP(hosts[0]).IsLoopback() {
		return hosts[0]
	}
	return ""
}

func (m Rendezvous) tls() (*tls.Config, error) {
	secret, err := readSecret()
	if err != nil {
		return nil, err
	}
	return jobTLS(secret, m.Launcher+" "+m.Job)
}

// notePath is where task 0 leaves its name for tasks that share its home. MPI tells them of no other rank's host.
func (m Rendezvous) notePath() (string, error) {
	if !m.Guessed || m.Coordinator != "" || m.listenAddress() != "" {
		return "", errors.New("every task knows the host")
	}
	folder, err := configFolder()
	return filepath.Join(folder, fmt.Sprintf("job-%.8x", m.digest())), err
}

// candidates are the addresses to try now.
func (m Rendezvous) candidates() (addresses []string) {
	hosts := m.hosts()
	if path, err := m.notePath(); err == nil {
		// Listing the folder makes NFS forget that the file was absent.
		_, _ = os.ReadDir(filepath.Dir(path))
		if note, err := os.ReadFile(path); err == nil && hostlist.Check(string(note)) == nil {
			hosts = append(slices.Clone(hosts), string(note))
		}
	}
	for _, host := range hosts {
		for _, port := range m.ports() {
			if address := net.JoinHostPort(host, strconv.Itoa(port)); !slices.Contains(addresses, address) {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}

func ipOf(address net.Addr) string { return address.(*net.TCPAddr).IP.String() }
