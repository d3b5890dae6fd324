package rdma

import (
	"encoding/binary"
	"net"
	"syscall"
)

// netlinkDefaultRouted6 asks the kernel which interfaces have an IPv6 default route in the main table.
func netlinkDefaultRouted6() ([]string, error) {
	dump, err := syscall.NetlinkRIB(syscall.RTM_GETROUTE, syscall.AF_INET6)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseNetlinkMessage(dump)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, message := range messages {
		var route syscall.RtMsg
		_, err := binary.Decode(message.Data, binary.NativeEndian, &route)
		if err != nil || message.Header.Type != syscall.RTM_NEWROUTE || route.Family != syscall.AF_INET6 {
			continue
		}
		isDefault := route.Type == syscall.RTN_UNICAST && route.Dst_len == 0 && route.Src_len == 0
		if !isDefault || route.Table != syscall.RT_TABLE_MAIN {
			continue
		}
		attributes, _ := syscall.ParseNetlinkRouteAttr(&message)
		for _, attribute := range attributes {
			for _, index := range interfacesIn(attribute) {
				if netdev, err := net.InterfaceByIndex(index); err == nil {
					names = append(names, netdev.Name)
				}
			}
		}
	}
	return names, nil
}

// interfacesIn returns the indexes of the outgoing interfaces in a route's attribute.
func interfacesIn(attribute syscall.NetlinkRouteAttr) (indexes []int) {
	switch data := attribute.Value; attribute.Attr.Type {
	case syscall.RTA_OIF:
		return []int{int(binary.NativeEndian.Uint32(data))}
	case syscall.RTA_MULTIPATH:
		for {
			var hop syscall.RtNexthop
			if _, err := binary.Decode(data, binary.NativeEndian, &hop); err != nil || hop.Len == 0 || int(hop.Len) > len(data) {
				break
			}
			indexes = append(indexes, int(hop.Ifindex))
			data = data[hop.Len:]
		}
	}
	return indexes
}
