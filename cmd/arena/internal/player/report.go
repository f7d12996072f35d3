package player

import (
	"fmt"
	"math"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// Hash is a state's checksum. It is written in hex, also in JSON, whose numbers
// are too short for it.
type Hash uint64

func (h Hash) String() string { return fmt.Sprintf("%016x", uint64(h)) }

// MarshalText returns the hash in hex.
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// Link is how a connection stands.
type Link struct {
	Path    session.Path `json:"path"`
	RTT     float64      `json:"rtt_ms"`
	Loss    float64      `json:"loss"` // the share of packets, averaged over both directions
	Resumes int          `json:"resumes"`
}

// LinkOf rounds a connection's figures for showing.
func LinkOf(s session.Stats) Link {
	return Link{s.Path, math.Round(s.RTT.Seconds()*1e4) / 10, math.Round((s.LossIn+s.LossOut)/2*1e3) / 1e3, s.Resumes}
}

// Report is how a participant's match stands.
type Report struct {
	Room          string        `json:"room"`
	Seat          int           `json:"seat"`   // -1 for a spectator
	Ticks         lockstep.Tick `json:"ticks"`  // confirmed
	Hash          Hash          `json:"hash"`   // of the state after them
	Direct        bool          `json:"direct"` // whether inputs came straight from another player
	Rollbacks     int           `json:"rollbacks"`
	RollbackMax   int           `json:"rollback_max"`
	ReplayedTicks int           `json:"replayed_ticks"`
	StalledTicks  int           `json:"stalled_ticks"`
	Forced        int           `json:"forced"`
	Delay         int           `json:"delay"` // of inputs, in ticks
	StepCost      float64       `json:"step_cost_ms"`
	Link

	Notice string `json:"-"` // why play is held up, if it is
}

// Report returns how the match stands now.
func (p *Player) Report() Report {
	p.mu.Lock()
	defer p.mu.Unlock()
	status, conn := p.session.Status(), p.client.Stats()
	link := LinkOf(conn.Stats)
	link.Resumes += conn.Reconnects
	return Report{
		Room:          p.client.Room(),
		Seat:          status.Seat,
		Ticks:         status.Confirmed,
		Hash:          Hash(status.Checksum),
		Direct:        status.DirectInputs > 0,
		Rollbacks:     status.Rollbacks,
		RollbackMax:   status.RollbackMax,
		ReplayedTicks: status.ReplayedTicks,
		StalledTicks:  status.StalledTicks,
		Forced:        status.Forced,
		Delay:         status.Delay,
		StepCost:      math.Round(status.StepCost.Seconds()*1e4) / 10,
		Link:          link,
		Notice:        p.notice(status, conn.Connected),
	}
}

var waitNotices = map[lockstep.WaitReason]string{
	lockstep.WaitRelay:    "waiting for the relay",
	lockstep.WaitGame:     "loading",
	lockstep.WaitStart:    "starting",
	lockstep.WaitFrames:   "waiting for inputs",
	lockstep.WaitSnapshot: "fetching the match so far",
	lockstep.WaitResume:   "paused",
}

func (p *Player) notice(status lockstep.Status, connected bool) string {
	switch {
	case !connected:
		return "reconnecting"
	case status.Waiting == lockstep.WaitPlayers:
		here := 0
		for _, seat := range p.session.Players() {
			if seat.Occupied {
				here++
			}
		}
		if seats := p.session.Rules().Seats; here < seats {
			return fmt.Sprintf("waiting for players: %d of %d are here", here, seats)
		}
		return waitNotices[lockstep.WaitStart]
	case status.Waiting != lockstep.NotWaiting && !status.Done:
		return waitNotices[status.Waiting]
	case status.CatchingUp:
		return "catching up"
	}
	return ""
}
