package lockstep

import (
	"cmp"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// SequencerConfig sets up a Sequencer. Only Rules is required.
//
// Hooks run inside the Sequencer's methods, and must not call back into it, except
// for Release.
type SequencerConfig struct {
	Rules  Rules
	Policy Policy
	// Seed should be random. Each match's seed is derived from it.
	Seed uint64

	// Epoch must be higher than any that the room has had. A Number of 0 means 1.
	Epoch Epoch
	// Key is a secret of this room, the same for every Sequencer that it ever
	// has. Frames are sealed with it, so in a rebuild a player can withhold one
	// but cannot forge one. Without a Key, a rebuild trusts the players.
	Key []byte
	// Rebuild says that the room has lived before, and is to be recovered from
	// what returning players hold.
	Rebuild bool
	// Checkpoint is what an earlier Sequencer's Checkpoint gave. It implies
	// Rebuild. NewSequencer keeps neither it nor Key.
	Checkpoint []byte
	// Finished is the number of the latest match that is known to be over. A rebuild
	// does not continue that match. If no player has its last frame, the room opens its next lobby.
	Finished uint64
	// Reached is the number of the latest match whose lobby is known to have opened.
	// A rebuild never goes back to an earlier one.
	Reached uint64

	// LoadTimeout is how long a match waits for every game to be built. Zero
	// means 30 s.
	LoadTimeout time.Duration
	// SnapshotInterval is the least time between routine snapshots; large ones
	// are taken less often. Zero means 10 s.
	SnapshotInterval time.Duration
	// MaxSnapshot is the most bytes in a snapshot, up to 1 GiB. Zero means 32 MiB.
	MaxSnapshot int
	// MaxLog is the most bytes of frames kept for those who join late. Zero
	// means 16 MiB, which is about four hours of a duel.
	MaxLog int
	// MayHoldSnapshots is asked before a snapshot is taken, and as each part of it
	// arrives, whether all the room's snapshots may take that many bytes. After a no,
	// the match goes on without a new one for 30 s. Nil always says yes.
	MayHoldSnapshots func(bytes int) bool

	// OnDrop says that the Sequencer has detached m, and told it the cause:
	// ErrLeft, ErrKicked, ErrReplaced, ErrTooSlow, ErrNoSnapshot, ErrDesync or
	// ErrProtocol. Close its connection gracefully.
	OnDrop func(m *Member, cause error)
	// OnKickAway says that a host has kicked a seat with no member, which is now
	// released. Do not let its holder back, and Release the holder's other seats.
	OnKickAway func(seat int)
	// OnMemo is given up to 200 bytes whenever they change: the room's lock, and what
	// each seat has used of Policy.HoldLimit. Keep the latest for Sequencer.LoadMemo.
	OnMemo func(memo []byte)
	// OnStart is called when a match starts, or goes on after a rebuild.
	OnStart func(Setup)
	// OnFrame sees each confirmed frame in order; after a rebuild, from the
	// oldest that was recovered.
	OnFrame func(f *Frame)
	// OnDesync is called for each desync. It gets no states.
	OnDesync func(Desync)
	// OnEnd is called when every player has reported on an ended match, or 5 s
	// have passed. A rebuild of an ended match calls it again.
	OnEnd func(Outcome)
}

func (c SequencerConfig) withDefaults() (SequencerConfig, error) {
	if min(c.LoadTimeout, c.SnapshotInterval) < 0 || min(c.MaxSnapshot, c.MaxLog) < 0 {
		return c, fmt.Errorf("%w: a time or size in SequencerConfig is negative", ErrInvalidConfig)
	}
	if c.MaxSnapshot > wire.MaxSnapshot {
		return c, fmt.Errorf("%w: MaxSnapshot is %d, and may be at most 1 GiB", ErrInvalidConfig, c.MaxSnapshot)
	}
	c.Epoch.Number = cmp.Or(c.Epoch.Number, 1)
	c.LoadTimeout = cmp.Or(c.LoadTimeout, 30*time.Second)
	c.SnapshotInterval = cmp.Or(c.SnapshotInterval, 10*time.Second)
	c.MaxSnapshot = cmp.Or(c.MaxSnapshot, 32<<20)
	c.MaxLog = cmp.Or(c.MaxLog, 16<<20)
	c.Rules = c.Rules.WithDefaults()
	return c, cmp.Or(c.Rules.Validate(), c.Policy.Validate())
}

// An Outcome is how a match ended. The receiver may keep it.
type Outcome struct {
	Setup Setup
	Ticks Tick
	// Results has an entry for each seat.
	Results []Result
	// Referee is the referee's result, if there is one. Its Seat is -1.
	Referee *Result
}

// A Result is one participant's report on the end of a match.
type Result struct {
	Seat     int
	Reported bool
	Checksum uint64 // of the final state
	Data     []byte // from Config.Result
}

// SequencerStatus is where a Sequencer stands. Its counters cover its whole life.
type SequencerStatus struct {
	Phase      Phase
	Match      uint64
	Rebuilding bool // Phase is then Connecting
	Confirmed  Tick
	Locked     bool // the owner should give no free seat to a newcomer

	Occupied SeatSet // held by a member
	Present  SeatSet // in the latest frame
	Lagging  SeatSet // not waited for

	LogBytes, SnapshotBytes int

	Frames           int // turns confirmed
	Forced           int // inputs
	LateInputs       int // arrived after their turn was confirmed
	BadMessages      int
	BadSnapshots     int
	Snapshots        int
	SnapshotsForgone int // for want of memory
	Desyncs          int
	ChatShed         int // messages that were not passed on, because the receiver had too many waiting
	Holds            int // times that the match clock was stopped for want of inputs
}
