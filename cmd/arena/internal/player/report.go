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

// Report is how a participant's match stands.
type Report struct {
	Seat          int           `json:"seat"`  // -1 for a spectator
	Ticks         lockstep.Tick `json:"ticks"` // confirmed
	Hash          Hash          `json:"hash"`  // of the state after them
	Path          session.Path  `json:"path"`
	Direct        bool          `json:"direct"` // whether inputs came straight from another player
	RTT           float64       `json:"rtt_ms"`
	Loss          float64       `json:"loss"` // the share of packets, averaged over both directions
	Rollbacks     int           `json:"rollbacks"`
	RollbackMax   int           `json:"rollback_max"`
	ReplayedTicks int           `json:"replayed_ticks"`
	StalledTicks  int           `json:"stalled_ticks"`
	Forced        int           `json:"forced"`
	Resumes       int           `json:"resumes"`

	Notice string `json:"-"` // why play is held up, if it is
}

// Report returns how the match stands now.
func (p *Player) Report() Report {
	p.mu.Lock()
	defer p.mu.Unlock()
	status, link := p.session.Status(), p.client.Stats()
	return Report{
		Seat:          status.Seat,
		Ticks:         status.Confirmed,
		Hash:          Hash(status.Checksum),
		Path:          link.Path,
		Direct:        status.DirectInputs > 0,
		RTT:           math.Round(link.RTT.Seconds()*1e4) / 10,
		Loss:          math.Round((link.LossIn+link.LossOut)/2*1e3) / 1e3,
		Rollbacks:     status.Rollbacks,
		RollbackMax:   status.RollbackMax,
		ReplayedTicks: status.ReplayedTicks,
		StalledTicks:  status.StalledTicks,
		Forced:        status.Forced,
		Resumes:       link.Resumes + link.Reconnects,
		Notice:        p.notice(status, link.Connected),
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
