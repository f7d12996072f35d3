package lockstep

// A Notice is news from outside the simulation, for Config.OnNotice. It is a
// Restored, FramesLost, InputLost, Desync, Crashed or Message, and the receiver
// may keep it. Later versions may add kinds, so ignore any that you do not know.
type Notice interface{ notice() }

// Restored says that the game has been loaded from a snapshot, because the session
// joined late, jumped ahead or was repaired. If the room has no snapshot, the game
// is loaded with its own first state. Confirmed frames go on from Tick, which may be
// earlier or later than before.
type Restored struct {
	Tick  Tick
	State []byte // the state before Tick
}

// FramesLost says that the confirmed ticks from From to To-1 were lost with a
// relay, because nobody who held them returned in time. The match has gone on
// differently, and the Session asks for a snapshot of it.
type FramesLost struct {
	From, To Tick
}

// InputLost says that a local input came too late, and that the confirmed
// frame has a different one.
type InputLost struct {
	Tick  Tick
	Seat  int
	Input []byte
}

// Desync says that participants' checksums differ.
type Desync struct {
	// Tick is the first tick after which they were seen to differ.
	Tick Tick
	// Culprits are the seats that were outvoted. It is empty if there was no
	// majority, or if only a spectator differs.
	Culprits SeatSet
	// Ours is the local state before StateTick, and Theirs is the other side's. Both
	// are nil unless the game can serialise. When a tie halts the match, both sides
	// usually get the states from straight after Tick. Otherwise only the side that
	// differs gets them, and they may be up to a second later than Tick.
	// Session.WriteDesyncReport saves more.
	StateTick    Tick
	Ours, Theirs []byte
}

// A Message is what another participant gave to Session.Say.
type Message struct {
	From int // the sender's first seat, or -1
	Name string
	Data []byte
}

func (Restored) notice()   {}
func (FramesLost) notice() {}
func (InputLost) notice()  {}
func (Desync) notice()     {}
func (Message) notice()    {}
