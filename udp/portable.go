package udp

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"
)

const (
	// The standard library has no write that fails in place of waiting, so a
	// deadline stands in. It only matters while the send buffer is full.
	writePatience = 50 * time.Millisecond
	// maxSources bounds the cache of control messages, one a local address.
	maxSources = 256
)

// portableIO moves one packet a call, with the standard library. A socket bound
// to all addresses learns and sets the local address through control messages.
type portableIO struct {
	handle
	conn  *net.UDPConn
	bound netip.Addr

	// Read's: the last control message, so that only a change is parsed.
	control, lastControl []byte
	lastLocal            netip.Addr

	mu      sync.Mutex
	sources map[netip.Addr][]byte
}

func newPortableIO(conn *net.UDPConn, bound netip.Addr, _ Options) (batchIO, error) {
	p := &portableIO{handle: conn, conn: conn, bound: bound, sources: map[netip.Addr][]byte{}}
	if bound.IsUnspecified() {
		p.control = askForLocals(conn, bound)
	} else {
		p.lastLocal = bound
	}
	return p, nil
}

func (p *portableIO) read(batch []Packet) (int, error) {
	buf := batch[0].Data[:cap(batch[0].Data)]
	n, controlSize, _, from, err := p.conn.ReadMsgUDPAddrPort(buf, p.control)
	if err != nil {
		return 0, err
	}
	if control := p.control[:controlSize]; string(control) != string(p.lastControl) {
		p.lastControl = append(p.lastControl[:0], control...)
		p.lastLocal = parseLocal(control, p.bound)
	}
	batch[0] = Packet{Data: buf[:n], Remote: unmap(from), Local: p.lastLocal}
	return 1, nil
}

func (p *portableIO) write(batch []Packet) int {
	packet := &batch[0]
	if !packet.Remote.IsValid() {
		return 0
	}
	source := p.source(packet.Local)
	err := p.send(packet, source)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		// On a busy machine, the time can pass before the write has been tried.
		err = p.send(packet, source)
	} else if err != nil && source != nil {
		// Not every system can set an IPv4 source on a dual-stack socket.
		err = p.send(packet, nil)
	}
	if err != nil {
		return 0
	}
	return 1
}

func (p *portableIO) send(packet *Packet, control []byte) error {
	if err := p.conn.SetWriteDeadline(time.Now().Add(writePatience)); err != nil {
		return err
	}
	_, _, err := p.conn.WriteMsgUDPAddrPort(packet.Data, control, packet.Remote)
	return err
}

// source returns the control message that makes a packet leave from local.
func (p *portableIO) source(local netip.Addr) []byte {
	if p.control == nil || !local.IsValid() {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	control, ok := p.sources[local]
	if ok && local.Zone() == "" { // a zone's index changes when its interface is replaced
		return control
	}
	control = marshalLocal(local)
	if len(p.sources) == maxSources {
		clear(p.sources)
	}
	p.sources[local] = control
	return control
}
