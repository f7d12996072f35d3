// Package wire writes and parses everything that a Session and a Sequencer send
// or store. Each message is one type, with an Append method and a Parse function
// beside it. The format is in docs/lockstep-protocol.md.
//
// A Parse function reads from a codec.Reader and fails it if the message is
// malformed, so check the reader before using the result. Unless a comment says
// otherwise, the slices in a result point into the message.
//
// Seats, Role, Phase, Epoch and Rules are the wire's forms of lockstep's
// exported types, which document their meaning.
package wire

// The protocol's versions. Each side states its newest, and both then speak the lower.
const (
	Version1 = 1
	Version2 = 2
	// Version is the newest that this code speaks.
	Version = Version2
)

// The channels of a transport.
const (
	ChannelControl   = 0 // reliable, put in order by a link.Stream
	ChannelFrames    = 1 // reliable
	ChannelInputs    = 2 // unreliable
	ChannelSnapshots = 3 // reliable
)

// Windows that both sides must agree on, in turns.
const (
	// InputTurns is how far beyond the confirmed turns an input may be.
	InputTurns = 256
	// AheadTurns is how many turns a Session is sent beyond those it has run.
	AheadTurns = 512
	// HistoryTurns is how many turns it keeps after running them, for a rebuild.
	HistoryTurns = 512
)

// Limits on the fields of messages, in bytes unless the name counts something.
const (
	MaxName      = 256
	MaxChoice    = 256
	MaxValues    = 8
	MaxKey       = 32
	MaxValue     = 256
	MaxChat      = 1024
	MaxResult    = 4096
	MaxCharter   = 32 << 10
	MaxChecksums = 256
	MaxSnapshot  = 1 << 30
)
