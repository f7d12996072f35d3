package udp

import (
	"errors"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// shard adds sockets to the port of first until there are n. If the system refuses
// any step, first stays alone.
//
// The first socket was bound without SO_REUSEPORT. So a second server on the same
// port fails at its own first socket, and does not silently take a part of our packets.
func shard(first *Socket, n, offset int, opts Options) []*Socket {
	sockets := []*Socket{first}
	raw, err := first.io.SyscallConn()
	if err == nil {
		err = reusePort(raw)
	}
	sharing := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error { return reusePort(raw) }}
	for err == nil && len(sockets) < n {
		var next *Socket
		next, err = listen(sharing, first.addr.String(), opts, newBatchIO)
		if err == nil {
			sockets = append(sockets, next)
		}
	}
	if err == nil {
		err = steer(raw, n, offset)
	}
	if err != nil {
		for _, extra := range sockets[1:] {
			extra.Close()
		}
		return sockets[:1]
	}
	return sockets
}

func reusePort(raw syscall.RawConn) error {
	return control(raw, func(fd int) error { return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) })
}

// steer gives the port a classic BPF program, which needs no privilege. It sees the
// UDP payload, and returns the number of a socket in the order of binding. A load
// past the payload's end makes it return 0. See socket(7).
func steer(raw syscall.RawConn, n, offset int) error {
	program := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: uint32(offset)},
		{Code: unix.BPF_ALU | unix.BPF_MOD | unix.BPF_K, K: uint32(n)},
		{Code: unix.BPF_RET | unix.BPF_A},
	}
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	return control(raw, func(fd int) error {
		return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_REUSEPORT_CBPF, &filter)
	})
}

// control runs f on a socket's descriptor.
func control(raw syscall.RawConn, f func(fd int) error) error {
	var result error
	err := raw.Control(func(fd uintptr) { result = f(int(fd)) })
	return errors.Join(err, result)
}
