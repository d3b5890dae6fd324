package mesh

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"

	"ridgeline/internal/device"
)

// Listen opens the rank's ports, which stay open only until Connect returns.
func Listen(config device.CommConfig) (m *Mesh, err error) {
	m = &Mesh{
		CommConfig: config,
		rank:       config.LocalRanks[0].ID,
		links:      make([]link, config.Ranks),
		staging:    make([]byte, stagingBytes),
	}
	if config.Shared {
		// An abstract socket, like the memory that it hands over, leaves no file behind.
		m.local, err = net.Listen("unix", "@ridgeline-"+rand.Text())
	}
	if config.Listen != "" && err == nil {
		m.overTCP, err = listenOn(config.Listen)
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// listenOn opens a TCP port on an IP address, or on an interface, of whose addresses it prefers an IPv4 one.
func listenOn(where string) (net.Listener, error) {
	ip := net.ParseIP(where)
	if ip == nil {
		nic, err := net.InterfaceByName(where)
		if err != nil {
			return nil, fmt.Errorf("there is no network interface %s", where)
		}
		addresses, _ := nic.Addrs() // none is reported below
		for _, address := range addresses {
			subnet, ok := address.(*net.IPNet)
			if ok && !subnet.IP.IsLinkLocalUnicast() && ip.To4() == nil {
				ip = subnet.IP
			}
		}
		if ip == nil {
			return nil, fmt.Errorf("the network interface %s has no address", where)
		}
	}
	// Go would otherwise ask for multipath TCP, which costs time on every call.
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), "tcp", net.JoinHostPort(ip.String(), "0"))
}

// Address returns the rank's Unix and TCP addresses, separated by a space. Either may be empty.
func (m *Mesh) Address() string {
	var addresses [2]string
	for i, l := range []net.Listener{m.local, m.overTCP} {
		if l != nil {
			addresses[i] = l.Addr().String()
		}
	}
	return addresses[0] + " " + addresses[1]
}

func (m *Mesh) stopListening() {
	for _, l := range []net.Listener{m.local, m.overTCP} {
		if l != nil {
			l.Close()
		}
	}
}
