package match

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/cmd/internal/inputs"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

// Experiment fills rooms on a relay with the cell's clients, and has each room play a match.
var Experiment = rig.Experiment[Spec, Report]{Name: "match", Server: serve, Clients: play}

// Spec describes the matches.
type Spec struct {
	Path    transport.Name
	Seats   int // in each room
	Script  Script
	Screen  Screen
	Profile string // a file for the relay's CPU profile, if one is wanted
}

// A Report is what the relay spent, or what the players met. Players' figures are summed over them,
// and run from tick 0: the start of a match is no excuse.
type Report struct {
	Relay rig.Usage // its messages are datagrams

	Confirmed, MeasuredTicks int // the second leaves the warm-up out
	Stalled, Forced          int
	Rollbacks                []int           // the depth of each
	ToConfirm                []time.Duration // from sampling each input to learning that its frame is final
	Late                     []time.Duration // how much longer than a refresh each turn took to come round
	Felt                     Felt
}

const tickRate = 60

func serve(_ context.Context, side *rig.Server, s Spec) (Report, error) {
	listen := s.Path.ListenOptions()
	if side.Browser != nil {
		transport.AdmitPages(&listen)
	}
	server, err := relay.Listen(netip.AddrPortFrom(side.Host(), 0).String(), relay.Options{
		Listen: listen,
		Limits: relay.Limits{Lateness: -1}, // the load is what is being measured
	})
	if err != nil {
		return Report{}, err
	}
	meter := rig.NewMeter(s.Profile)
	schedule, err := side.Announce(transport.InviteTo(server.URL()))
	if err != nil {
		return Report{}, err
	}
	usage, err := meter.Measure(schedule, func() uint64 {
		counts := server.Stats().Session
		return counts.PacketsIn + counts.PacketsOut
	})
	return Report{Relay: usage}, err
}

func play(ctx context.Context, side *rig.Clients, s Spec) (Report, error) {
	var report Report
	players := make([]*player, side.Clients)
	eyes := newEyes(s, side.Clients, &report.Felt)
	err := side.Connect(func(i int, server netip.Addr) error {
		room, err := join(ctx, side.Invite, server, s, i)
		if err == nil {
			players[i], err = newPlayer(room, s.Script.part(i, len(players)), s.Screen, eyes[i], &report)
		}
		return err
	})
	if err != nil {
		return Report{}, err
	}
	schedule, err := side.Ready()
	if err != nil {
		return Report{}, err
	}
	// Those who share a room take their turns far apart, as strangers' screens would have them.
	rooms := len(players) / s.Seats
	rig.TakeTurns(schedule.Start, len(players), s.Screen.period(), func(turn int) bool {
		i := turn%rooms*s.Seats + turn/rooms
		now := time.Now()
		if err = players[i].update(now, now.After(schedule.From)); err != nil {
			err = fmt.Errorf("player %d: %w", i, err)
		}
		return err == nil && now.Before(schedule.To)
	})
	for _, p := range players {
		stats := p.match.Status().Stats
		report.Stalled += stats.StalledTicks
		report.Forced += stats.Forced
	}
	report.Felt.DepthGaps = depthGaps(eyes, s.Seats)
	return report, err
}

func join(ctx context.Context, invite transport.Invite, server netip.Addr, s Spec, i int) (*relay.Client, error) {
	url, err := invite.URL(server)
	if err != nil {
		return nil, err
	}
	room, err := relay.Join(ctx, url, relay.JoinOptions{
		Room:  fmt.Sprint("room-", i/s.Seats),
		Seats: []int{i % s.Seats},
		Rules: lockstep.Rules{Seats: s.Seats, InputSize: inputs.Size, TickRate: tickRate, Buttons: []byte{0xff, 0xff}},
		Dial:  s.Path.DialOptions(),
	})
	if err != nil {
		return nil, err
	}
	return room, s.Path.AwaitPath(func() session.Path { return room.Stats().Path })
}

// A player plays as a game would, with one update for each drawn frame, and adds to a shared report.
type player struct {
	match  *lockstep.Session
	screen Screen
	eye    *eye
	report *Report

	now       time.Time // of the latest turn
	busyUntil time.Time // with the steps of the latest update
	measuring bool
	sampled   map[lockstep.Tick]time.Time // when each unconfirmed input was last read
}

func newPlayer(room lockstep.Transport, input func(lockstep.Tick) []byte, screen Screen, eye *eye, report *Report) (p *player, err error) {
	p = &player{screen: screen, eye: eye, report: report, sampled: map[lockstep.Tick]time.Time{}}
	p.match, err = lockstep.NewSession(room, &game{eye: eye}, lockstep.Config{
		Input: func(t lockstep.Tick, _ int, dst []byte) {
			p.sampled[t] = p.now
			eye.sampled(p.now, t, input)
			copy(dst, input(t))
		},
		OnConfirmed: p.confirmed,
	})
	return p, err
}

func (p *player) confirmed(f *lockstep.Frame, _ uint64) {
	p.report.Confirmed++
	if p.measuring {
		p.report.MeasuredTicks++
	}
	if at, ok := p.sampled[f.Tick]; ok {
		p.report.ToConfirm = append(p.report.ToConfirm, p.now.Sub(at))
		delete(p.sampled, f.Tick)
	}
}

func (p *player) update(now time.Time, measuring bool) error {
	if !p.now.IsZero() {
		p.report.Late = append(p.report.Late, now.Sub(p.now)-p.screen.period())
	}
	p.now, p.measuring = now, measuring
	if now.Before(p.busyUntil) {
		return nil
	}
	status, err := p.match.Update(now)
	p.busyUntil = now.Add(time.Duration(status.Steps) * p.screen.StepCost)
	p.eye.drawn(now, p.busyUntil, status, measuring)
	if status.LastRollback > 0 {
		p.report.Rollbacks = append(p.report.Rollbacks, status.LastRollback)
	}
	return err
}
