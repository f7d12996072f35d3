package session

import (
	"context"
	"net/netip"
	"sync"
	"time"
)

// loginTime is how long a server allows from a WebSocket's opening to its answer.
const loginTime = 10 * time.Second

// A pendingLogin is a server's control channel that has yet to be answered. It
// counts against the limits on logins until it finishes, or its time is up. A nil
// one has finished.
type pendingLogin struct {
	ctx       context.Context // ends when it no longer counts
	release   func()
	stopTimer func() bool
}

func (p *pendingLogin) waiting() bool { return p != nil && p.ctx.Err() == nil }

func (p *pendingLogin) finish() {
	if p != nil {
		p.stopTimer()
		p.release()
	}
}

// Accept takes a new control channel from addr, on a server. The driver reports
// on the channel to the result.
func (e *Endpoint) Accept(pipe Pipe, addr netip.AddrPort) *Control {
	e.awaitOpen()
	return e.listener.acceptControl(pipe, addr)
}

func (l *Listener) acceptControl(pipe Pipe, addr netip.AddrPort) *Control {
	e := l.e
	c := &Control{e: e, pipe: pipe, addrs: []netip.AddrPort{addr}}
	if !l.logins.Enter(addr.Addr()) {
		l.refuse(c, refusef(ErrLimit, "too many logins are under way; try again"))
		return c
	}
	ctx, cancel := context.WithCancel(l.ctx)
	release := sync.OnceFunc(func() {
		cancel()
		l.logins.Leave(addr.Addr())
	})
	stopTimer := e.opts.Network.AfterFunc(loginTime, func() {
		release()
		e.counters.refused(ErrTimeout)
		pipe.Abort()
	})
	c.pending = &pendingLogin{ctx: ctx, release: release, stopTimer: stopTimer}
	return c
}
