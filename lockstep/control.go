package lockstep

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// protocolVersion is the newest that this code speaks. Each side states its
// newest, and both then speak the lower, so a later version can join this one.
const protocolVersion = 1

// A kind is the first byte of a control message. A reader skips kinds that it
// does not know, and ignores bytes after the fields that it knows.
type kind byte

// From the Sequencer.
const (
	kindGreeting kind = iota + 1 // outside the order
	kindGoodbye                  // outside the order
	kindRoom
	kindSeat
	kindHeard
	kindDesync
	kindUpload
)

// From a Session.
const (
	kindKnock kind = iota + 32 // outside the order
	kindHello
	kindHeldFrames
	kindHeldInputs
	kindHeldCommand
	kindHeldAll
	kindProfile
	kindReady
	kindRequest
	kindSay
	kindLeave
)

// From a Session, about one match, whose number starts the body.
const (
	kindFollow kind = iota + 64
	kindCommand
	kindChecksums
	kindVouch
	kindResult
)

// Limits on what participants tell each other outside the simulation.
const (
	maxName    = 256
	maxValues  = 8
	maxKey     = 32
	maxValue   = 256
	maxMessage = 1024
	maxResult  = 4096
	maxCharter = 32 << 10
)

// goodbyes lists the causes for dropping a member by their code on the wire.
var goodbyes = []error{ErrProtocol, ErrLeft, ErrKicked, ErrReplaced, ErrTooSlow, ErrNoSnapshot, ErrDesync}

// A verb is what a request asks of the room.
type verb byte

const (
	verbStart verb = iota + 1
	verbPause
	verbResume
	verbEnd
	verbRematch
	verbKick
)

// A greeting opens every handshake.
type greeting struct {
	epoch      Epoch
	seats      SeatSet
	role       Role
	rebuilding bool // send what you hold
}

func (g greeting) encode(dst []byte) []byte {
	dst = g.epoch.encode(append(dst, protocolVersion))
	dst = append(binary.AppendUvarint(dst, uint64(g.seats)), byte(g.role))
	return codec.AppendBool(dst, g.rebuilding)
}

func readGreeting(in *codec.Reader) greeting {
	readVersion(in)
	return greeting{readEpoch(in), SeatSet(in.Uvarint()), Role(in.Int(int(Referee))), in.Bool()}
}

// readVersion accepts every version, since all of them can speak the first.
func readVersion(in *codec.Reader) {
	if in.Byte() == 0 {
		in.Fail()
	}
}

// A roomView is the state of the room. The first one ends the handshake.
type roomView struct {
	phase    Phase
	turns    int64         // confirmed so far
	snapshot int64         // the turn that the room's snapshot comes before, or 0
	origin   time.Duration // when tick 0 is due, on the Sequencer's clock
	charter  []byte        // sealed
}

func (v roomView) encode(dst []byte) []byte {
	dst = codec.AppendInt(codec.AppendInt(append(dst, byte(v.phase)), v.turns), v.snapshot)
	return codec.AppendBytes(appendTime(dst, v.origin), v.charter)
}

func readRoomView(in *codec.Reader) roomView {
	return roomView{Phase(in.Int(int(Ended))), in.Index(), in.Index(), readTime(in), in.Bytes(maxCharter)}
}

func appendTime(dst []byte, d time.Duration) []byte {
	return binary.AppendVarint(dst, d.Microseconds())
}

func readTime(in *codec.Reader) time.Duration {
	return time.Duration(in.Varint()) * time.Microsecond
}

// A profile is what a player says about one of its seats.
type profile struct {
	choice []byte
	values map[string]string
}

func (p profile) encode(dst []byte) []byte {
	dst = codec.AppendInt(codec.AppendBytes(dst, p.choice), len(p.values))
	for _, key := range slices.Sorted(maps.Keys(p.values)) {
		dst = codec.AppendBytes(codec.AppendBytes(dst, []byte(key)), []byte(p.values[key]))
	}
	return dst
}

func readProfile(in *codec.Reader) profile {
	p := profile{choice: bytes.Clone(in.Bytes(maxChoice))}
	if n := in.Int(maxValues); n > 0 {
		p.values = make(map[string]string, n)
		for range n {
			key := string(in.Bytes(maxKey))
			p.values[key] = string(in.Bytes(maxValue))
		}
	}
	return p
}

func (i SeatInfo) encode(dst []byte) []byte {
	for _, flag := range []bool{i.Occupied, i.Ready, i.Loaded, i.Lagging} {
		dst = codec.AppendBool(dst, flag)
	}
	dst = codec.AppendBytes(append(dst, byte(i.Role)), []byte(i.Name))
	return profile{i.Choice, i.Values}.encode(dst)
}

func readSeatInfo(in *codec.Reader) SeatInfo {
	i := SeatInfo{Occupied: in.Bool(), Ready: in.Bool(), Loaded: in.Bool(), Lagging: in.Bool()}
	i.Role, i.Name = Role(in.Int(int(Referee))), string(in.Bytes(maxName))
	p := readProfile(in)
	i.Choice, i.Values = p.choice, p.values
	return i
}

// A follow says that a Session's game is built, and where it stands.
type follow struct {
	from       int64 // the first turn that it needs
	snapshot   int64 // if not 0, it wants a snapshot from before this turn or a later one
	stateless  bool  // frames are no use to it until the snapshot comes
	checksums  bool  // its game can be summed
	serializes bool  // its game can be serialised
}

func (f follow) encode(dst []byte) []byte {
	dst = codec.AppendInt(codec.AppendInt(dst, f.from), f.snapshot)
	for _, flag := range []bool{f.stateless, f.checksums, f.serializes} {
		dst = codec.AppendBool(dst, flag)
	}
	return dst
}

func readFollow(in *codec.Reader) follow {
	return follow{in.Index(), in.Index(), in.Bool(), in.Bool(), in.Bool()}
}

// A verdict tells one member of a desync.
type verdict struct {
	tick     int64
	culprits SeatSet
	astray   bool // the member is on the side that differs
	halt     bool // it must stop
}

func (v verdict) encode(dst []byte) []byte {
	dst = binary.AppendUvarint(codec.AppendInt(dst, v.tick), uint64(v.culprits))
	return codec.AppendBool(codec.AppendBool(dst, v.astray), v.halt)
}

func readVerdict(in *codec.Reader) verdict {
	return verdict{in.Index(), SeatSet(in.Uvarint()), in.Bool(), in.Bool()}
}

// What one participant may say to the others.
const (
	sayRate     = 4 << 10 // bytes a second
	sayBurst    = 16 << 10
	sayOverhead = 32 // charged for each message
)

// An allowance is a token bucket that refills at sayRate. The zero value is full.
type allowance struct{ fullAt time.Duration }

func (a *allowance) spend(now time.Duration, size, burst int) bool {
	fullAt := max(a.fullAt, now) + time.Duration(size+sayOverhead)*time.Second/sayRate
	if fullAt-now > time.Duration(burst)*time.Second/sayRate {
		return false
	}
	a.fullAt = fullAt
	return true
}
