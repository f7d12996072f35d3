package lockstep

import "time"

// A WaitReason says why a Session is not stepping.
type WaitReason uint8

// The reasons for waiting.
const (
	NotWaiting   WaitReason = iota
	WaitRelay               // for the room to answer, or to be rebuilt
	WaitPlayers             // for players to join, get ready or load
	WaitGame                // for SetGame
	WaitStart               // for tick 0 to come
	WaitFrames              // for confirmed frames: prediction is at its limit
	WaitSnapshot            // for a state to go on from
	WaitResume              // for a pause to end
)

// String completes the words "waiting for".
func (r WaitReason) String() string {
	return nameOf([]string{
		"nothing", "the relay", "other players", "the game to load", "the start", "frames", "a snapshot", "the pause to end",
	}, r)
}

// A LagCause says why play is worse than usual.
type LagCause uint8

// The causes of lag. Each is shown for a second after its last sign.
const (
	NoLag      LagCause = iota
	NetworkLag          // inputs are forced, or frames are late or far away
	MachineLag          // Updates are rare, or steps are too heavy for the usual delay
)

func (c LagCause) String() string { return nameOf([]string{"none", "network", "machine"}, c) }

// Status is where a Session stands after an Update.
type Status struct {
	Phase Phase
	Match uint64
	Epoch Epoch
	Seat  int // the first local seat, or -1
	Seats SeatSet
	Role  Role // it changes if the host's role passes to or from this session
	// Locked says that the room gives no free seat to a newcomer.
	Locked bool

	// Tick is the next tick to run: the game shows the state before it.
	Tick Tick
	// Confirmed is the number of ticks that are final.
	Confirmed Tick
	// Checksum is the latest checksum that was taken of a confirmed state. Once Done
	// is set, it is the final state's.
	Checksum uint64
	// Done says that the match's end, or Config.StopAt, is confirmed.
	Done bool
	// Steps counts the steps of this Update, with those of a rollback.
	Steps int
	// LastRollback counts those of them that ran a tick again.
	LastRollback int
	// Fraction is how far the clock is through the latest tick, from 0 to 1,
	// for drawing between its state and the one before.
	Fraction float64
	// Pace is the match's speed against the times given to Update, for games that
	// resample their sound. It stays within 1% of 1, except that a change of delay
	// or a sudden one in the network takes it up to 11% away for a moment.
	Pace float64

	Waiting WaitReason
	// CatchingUp says that the session is running old ticks as fast as it may.
	CatchingUp bool
	// Lagging says that the match has stopped waiting for a local seat, or that
	// the game is stepping too slowly to keep up.
	Lagging bool
	// LagCause says whether the network or this machine is making play worse.
	LagCause LagCause
	// Delay is the input delay in ticks, including any wait for confirmed frames.
	Delay int
	// StepCost is the time that a step takes, with its share of saving and loading.
	// Without Config.Clock it is an estimate, and 0 until steps cause a missed refresh.
	StepCost time.Duration
	// RTT is the round trip to the Sequencer, as Update sees it.
	RTT time.Duration
	// ConfirmTime is the latest time from sending an input to getting its frame.
	ConfirmTime time.Duration

	Stats
}

// Stats counts over a Session's whole life.
type Stats struct {
	Rollbacks     int
	RollbackMax   int // the most ticks replayed in one
	ReplayedTicks int
	// StalledTicks counts ticks that could not be run when they fell due, because
	// prediction was at its limit.
	StalledTicks int
	// Forced counts the local seats' forced inputs. The last turn of a match waits
	// for no input, so it can add one for each seat even on a perfect link.
	Forced int
	// Predictions counts the turns that were first run on a guess, and
	// Mispredictions those of them at which the guesses went wrong.
	Predictions, Mispredictions int

	Rejoins      int // handshakes after the first
	Jumps        int // snapshots loaded
	DirectInputs int // inputs that came by a direct path before the relay's copy
	BadMessages  int
}

// MispredictionRate returns the share of guesses that were wrong, from 0 to 1.
func (s Stats) MispredictionRate() float64 {
	return float64(s.Mispredictions) / float64(max(s.Predictions, 1))
}
