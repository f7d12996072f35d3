package player

import (
	"context"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

// Offline starts a match of opts.Join.Rules without a relay. The player holds every seat.
func Offline(opts Options) (p *Player, err error) {
	p = &Player{client: noRelay{}, frames: NewFrameLog(opts.Frames)}
	p.session, err = lockstep.NewLocalSession(opts.Join.Rules, nil, p.config(opts))
	if err != nil {
		return nil, err
	}
	return p, nil
}

// TogglePause pauses the match, or lets it go on.
func (p *Player) TogglePause() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.session.Status().Phase == lockstep.Paused {
		return p.session.Resume()
	}
	return p.session.Pause()
}

// A client is what a Player asks of its relay.Client, beside what its session does.
type client interface {
	Room() string
	Seats() lockstep.SeatSet
	Ticket() string
	Stats() relay.ClientStats
	Close(context.Context) error
}

type noRelay struct{}

func (noRelay) Room() string                { return "" }
func (noRelay) Seats() lockstep.SeatSet     { return 0 }
func (noRelay) Ticket() string              { return "" }
func (noRelay) Stats() relay.ClientStats    { return relay.ClientStats{Connected: true} }
func (noRelay) Close(context.Context) error { return nil }
