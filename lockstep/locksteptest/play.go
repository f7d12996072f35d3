package locksteptest

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/netmodel"
	"github.com/stepwire/stepwire/lockstep/internal/rollback"
	"github.com/stepwire/stepwire/udp/netsim"
)

// connection is like a real one: it has IP, UDP and session headers, and repeats a
// reliable message in its next packets.
var connection = netmodel.Model{Payload: 1200, PacketHeader: 56, MessageHeader: 3, Repeats: []time.Duration{15 * time.Millisecond}}

// ErrStuck means that a match made no progress for a minute of virtual time.
var ErrStuck = errors.New("the match is stuck")

// Seat is one player at the end of a match.
type Seat struct {
	Game   lockstep.Stepper // as NewGame returned it, after the last tick
	Status lockstep.Status  // with its checksum, rollbacks and mispredictions

	// MissedRefreshes counts the refreshes that its screen missed, because of Options.StepCost.
	MissedRefreshes int
}

// Play plays a match with a real session for each seat and a real sequencer,
// and returns the players by seat. A game that cannot save its state plays
// without prediction.
//
// If the copies disagree, the error matches lockstep.ErrDesync, and adds what
// [Explain] finds. The players are returned as they then stood.
func Play(opts Options) ([]Seat, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	link, err := netsim.ParseProfile(cmp.Or(opts.Link, "delay=0s"))
	if err != nil {
		return nil, fmt.Errorf("locksteptest: Options.Link: %w", err)
	}
	m := &match{Options: opts, link: link, clock: netsim.NewClock(), players: make([]Seat, opts.Rules.Seats)}
	if err := m.start(); err != nil {
		return nil, err
	}
	for m.err == nil && !m.done() {
		before := m.confirmed()
		if !m.clock.RunUntil(time.Minute, func() bool { return m.err != nil || m.done() || m.confirmed() > before }) {
			return m.players, fmt.Errorf("%w after %d ticks: seat 0 waits for %v", ErrStuck, before, m.players[0].Status.Waiting)
		}
	}
	return m.players, cmp.Or(m.err, m.compare())
}

type match struct {
	Options

	link      netsim.Profile
	clock     *netsim.Clock
	sequencer *lockstep.Sequencer
	wake      *netsim.Timer
	downlinks []*netmodel.Lane
	players   []Seat
	err       error
}

func (m *match) start() error {
	probe, err := m.NewGame(script{m.Options}.setup())
	if err != nil {
		return fmt.Errorf("locksteptest: NewGame: %w", err)
	}
	states := rollback.NewStates(probe)
	if !states.CanChecksum() {
		return errNoChecksum(probe)
	}
	m.sequencer, err = lockstep.NewSequencer(m.clock.Now(), lockstep.SequencerConfig{Rules: m.Rules, Seed: m.Seed})
	if err != nil {
		return err
	}
	m.wake = m.clock.NewTimer(m.advance)
	for seat := range m.players {
		if err := m.seat(seat, states.CanRewind()); err != nil {
			return fmt.Errorf("seat %d: %w", seat, err)
		}
	}
	m.advance()
	return nil
}

func (m *match) advance() {
	m.wake.ResetAt(m.sequencer.Advance(m.clock.Now()))
	for _, down := range m.downlinks {
		down.Flush()
	}
}

// connect attaches a seat to the sequencer.
func (m *match) connect(seat int) (lockstep.Transport, error) {
	dice, inbox := m.dice(0, seat), new(netmodel.Inbox)
	uplink := netsim.NewLink(m.link, netsim.Up, dice.Uint64())
	down := netmodel.NewLane(connection, m.clock, netsim.NewLink(m.link, netsim.Down, dice.Uint64()), inbox.Deliver)
	member, err := m.sequencer.Attach(m.clock.Now(), down, lockstep.Attachment{Seats: lockstep.Seats(seat)})
	if err != nil {
		return nil, err
	}
	up := netmodel.NewLane(connection, m.clock, uplink, func(channel uint8, msg []byte) {
		m.sequencer.Receive(m.clock.Now(), member, channel, msg)
		m.wake.Reset(0)
	})
	m.downlinks = append(m.downlinks, down)
	return netmodel.Transport{Lane: up, Inbox: inbox}, nil
}

func (m *match) seat(seat int, predict bool) error {
	t, err := m.connect(seat)
	if err != nil {
		return err
	}
	p := &m.players[seat]
	cfg := lockstep.Config{Input: m.Input, StopAt: m.Ticks, NoPrediction: !predict, Lobby: true}
	cfg.NewGame = func(setup lockstep.Setup) (game lockstep.Stepper, err error) {
		p.Game, err = m.NewGame(setup)
		return p.Game, err
	}
	if m.Configure != nil {
		m.Configure(seat, &cfg)
	}
	session, err := lockstep.NewSession(t, nil, cfg)
	if err != nil {
		return err
	}
	// Players' screens do not refresh in step with each other.
	period := m.Rules.TickDuration()
	var busyUntil time.Duration
	m.clock.AfterFunc(period*time.Duration(seat)/time.Duration(len(m.players)), func() {
		m.clock.Every(period, func() {
			if m.clock.Elapsed() < busyUntil {
				p.MissedRefreshes++
				return
			}
			if err := m.update(seat, session); err != nil && m.err == nil {
				m.err = fmt.Errorf("seat %d: %w", seat, err)
			}
			busyUntil = m.clock.Elapsed() + time.Duration(p.Status.Steps)*m.StepCost
		})
	})
	return nil
}

func (m *match) update(seat int, session *lockstep.Session) (err error) {
	status := &m.players[seat].Status
	before := *status
	*status, err = session.Update(m.clock.Now())
	if err != nil {
		return m.explained(session, err)
	}
	if before.Phase == lockstep.Connecting && status.Phase != lockstep.Connecting {
		if seat < len(m.Choices) {
			err = session.Choose(seat, m.Choices[seat])
		}
		session.SetReady(true)
	}
	for tick := before.Tick; tick < status.Tick && status.Phase != lockstep.Ended && err == nil; tick++ {
		if command := m.Command(tick, seat); command != nil {
			err = session.Command(seat, command)
		}
	}
	return err
}

func (m *match) done() bool {
	for i := range m.players {
		if !m.players[i].Status.Done {
			return false
		}
	}
	return true
}

// confirmed returns how many ticks every player has confirmed.
func (m *match) confirmed() lockstep.Tick {
	least := m.Ticks
	for i := range m.players {
		least = min(least, m.players[i].Status.Confirmed)
	}
	return least
}

// compare catches a split in the last ticks, which the sequencer has yet to see.
func (m *match) compare() error {
	for seat, p := range m.players {
		if p.Status.Checksum != m.players[0].Status.Checksum {
			return fmt.Errorf("%w: seats 0 and %d end in different states", lockstep.ErrDesync, seat)
		}
	}
	return nil
}
