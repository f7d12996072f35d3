package relay

import (
	"context"
	"slices"
	"time"

	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

const (
	maxProbes     = 256
	probeLifetime = time.Minute
)

// Probe logs in to a relay with its access key or a token, and enters no room.
// For a minute the relay then sends every message back, unreliably, so that the
// caller can measure the path.
func Probe(ctx context.Context, url string, opts session.DialOptions) (*session.Conn, error) {
	opts.Protocol = proto.Name
	opts.Hello = proto.Hello{Probe: true}.Encode()
	return session.Dial(ctx, url, opts)
}

// probes is the session.Handler of every probe's connection.
type probes struct {
	group *session.Group
	open  []probe // oldest first; guarded by the group's lock
}

type probe struct {
	peer  *session.Peer
	until time.Time
}

func newProbes(l *session.Listener) *probes {
	h := &probes{}
	h.group = l.NewGroup(h)
	return h
}

func (h *probes) admission() session.Admission {
	return session.Admission{Group: h.group, Join: func(now time.Time, p *session.Peer) ([]byte, error) {
		if len(h.open) >= maxProbes {
			return nil, proto.Refuse(session.ErrLimit, "this relay is at its limit of %d probes", maxProbes)
		}
		h.open = append(h.open, probe{p, now.Add(probeLifetime)})
		return nil, nil
	}}
}

// Receive implements session.Handler.
func (h *probes) Receive(_ time.Time, p *session.Peer, channel uint8, msg []byte) {
	_ = p.SendUnreliable(channel, msg) // an echo that cannot be sent is a lost one
}

// Leave implements session.Handler.
func (h *probes) Leave(_ time.Time, p *session.Peer, _ error) {
	h.open = slices.DeleteFunc(h.open, func(other probe) bool { return other.peer == p })
}

// Wake implements session.Handler.
func (h *probes) Wake(now time.Time) time.Time {
	for len(h.open) > 0 {
		oldest := h.open[0]
		if now.Before(oldest.until) {
			return oldest.until
		}
		oldest.peer.Disconnect(session.ErrLimit, "a probe lasts "+probeLifetime.String())
		h.open = slices.Delete(h.open, 0, 1)
	}
	return time.Time{}
}
