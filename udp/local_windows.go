package udp

import (
	"net"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Winsock's control messages, which x/net does not support. Go pads them as C does.
// See "Dual-Stack Sockets for IPv6 Winsock Applications" in Microsoft's documentation.
type (
	local4 struct {
		windows.WSACMSGHDR
		windows.IN_PKTINFO
	}
	local6 struct {
		windows.WSACMSGHDR
		windows.IN6_PKTINFO
	}
)

const (
	headerSize = unsafe.Sizeof(windows.WSACMSGHDR{})
	local4Size = headerSize + unsafe.Sizeof(windows.IN_PKTINFO{})
	local6Size = headerSize + unsafe.Sizeof(windows.IN6_PKTINFO{})
)

// askForLocals has the system tell which address each packet reached, and returns a
// buffer for those control messages. A dual-stack socket must ask once for each IP
// version. The call for a version that the socket lacks fails, harmlessly.
func askForLocals(conn *net.UDPConn, _ netip.Addr) []byte {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = windows.SetsockoptInt(windows.Handle(fd), windows.IPPROTO_IP, windows.IP_PKTINFO, 1)
			_ = windows.SetsockoptInt(windows.Handle(fd), windows.IPPROTO_IPV6, windows.IPV6_PKTINFO, 1)
		})
	}
	return make([]byte, unsafe.Sizeof(local4{})+unsafe.Sizeof(local6{}))
}

// parseLocal returns the address that a packet reached, or the zero one. An IPv4
// packet may come with a message of each version, and then the two agree.
func parseLocal(control []byte, _ netip.Addr) netip.Addr {
	var v4 local4
	var v6 local6
	size := uintptr(len(control))
	copy(bytesOf(&v4), control)
	copy(bytesOf(&v6), control)
	switch {
	case v4.Level == windows.IPPROTO_IP && v4.Type == windows.IP_PKTINFO && size >= local4Size:
		return netip.AddrFrom4(v4.Addr)
	case v6.Level == windows.IPPROTO_IPV6 && v6.Type == windows.IPV6_PKTINFO && size >= local6Size:
		return withZone(netip.AddrFrom16(v6.Addr).Unmap(), v6.Ifindex)
	}
	return netip.Addr{}
}

// marshalLocal returns the control message that makes a packet leave from local.
func marshalLocal(local netip.Addr) []byte {
	if local.Is4() {
		return bytesOf(&local4{
			windows.WSACMSGHDR{Len: local4Size, Level: windows.IPPROTO_IP, Type: windows.IP_PKTINFO},
			windows.IN_PKTINFO{Addr: local.As4()},
		})
	}
	return bytesOf(&local6{
		windows.WSACMSGHDR{Len: local6Size, Level: windows.IPPROTO_IPV6, Type: windows.IPV6_PKTINFO},
		windows.IN6_PKTINFO{Addr: local.As16(), Ifindex: zoneIndex(local)},
	})
}

func bytesOf[T local4 | local6](message *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(message)), unsafe.Sizeof(*message))
}
