package lockstep_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A fuzzed script is a list of steps, each an operation, a length and bytes. The
// operations below opControl send the bytes on that channel.
const (
	// opControl sends a kind and a body as the next control message in order, so
	// that the fuzzer need not find the stream's id.
	opControl = 4
	// opWait lets a tick pass for each byte, so that timers can run out.
	opWait = 5

	maxScriptSteps = 64
	maxScriptWait  = 40 * time.Second // longer than the 30 s for which a room waits for a player
	maxStepBytes   = 255
)

// fuzzedRules lay records out as the protocol's vectors do. A run costs about as
// much as the ticks that it plays, so they come at the lowest rate.
var fuzzedRules = lockstep.Rules{Seats: 3, InputSize: 2, Buttons: []byte{0xff}, TickRate: 10, Desync: lockstep.Repair}

// fuzzedRoom is a running match, or one that is being rebuilt, and its last player.
func fuzzedRoom(t testing.TB, rebuilding bool) (*world, *directPlayer) {
	w := newWorld(t, "delay=5ms", lockstep.SequencerConfig{Rules: fuzzedRules})
	w.seat(0, lockstep.Config{})
	w.seat(1, lockstep.Config{})
	last, game := &directPlayer{peer: &directPlayer{player: w.players[0]}}, &mixer{anyOrder: true}
	w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(2)}, game, lockstep.Config{}, func(p *player) lockstep.Transport {
		last.player = p
		return last
	})
	last.game = game
	w.reach(4)
	if rebuilding {
		w.crash()
		w.restart(nil)
		for _, p := range w.players {
			p.connect()
		}
		for last.conn.up.number == 0 { // until the new stream has begun
			w.Run(ms)
		}
	}
	return w, last
}

func (w *world) runScript(script []byte, from *lane, receive func(channel uint8, msg []byte)) {
	in, end := codec.NewReader(script), w.Now().Add(maxScriptWait)
	for steps := 0; in.Len() > 0 && steps < maxScriptSteps; steps++ {
		op, data := in.Byte()%(opWait+1), in.Take(min(int(in.Byte()), in.Len()))
		switch {
		case op < opControl:
			receive(op, data)
		case op == opWait:
			w.Run(min(time.Duration(len(data))*w.rules.TickDuration(), max(end.Sub(w.Now()), 0)))
		case len(data) > 0:
			e := wire.Envelope{Type: wire.Kind(data[0]), Body: data[1:]}
			receive(wire.ChannelControl, wire.AppendControl(nil, from.stream, from.skip(), e))
		}
	}
}

// stepOf returns the step that sends msg, or nil if msg is too long for one.
func stepOf(channel uint8, msg []byte) []byte {
	if e, ok := ordered(channel, msg); ok {
		channel, msg = opControl, e.Append([]byte{byte(e.Type)})
	}
	if len(msg) > maxStepBytes {
		return nil
	}
	return append([]byte{channel, byte(len(msg))}, msg...)
}

// seedScripts adds every message of the protocol's page, and what a lane of the
// fuzzed room itself carries, whose turns and stream fit that room.
func seedScripts(f *testing.F, lane func(*conn) *lane) {
	channels := map[string]uint8{
		"frames": wire.ChannelFrames, "chunk": wire.ChannelSnapshots, "deflatedchunk": wire.ChannelSnapshots,
		"inputs": wire.ChannelInputs, "pong": wire.ChannelInputs, "standing": wire.ChannelInputs,
	}
	all := vectors()
	for _, rebuilding := range []bool{false, true} {
		for _, name := range slices.Sorted(maps.Keys(all)) {
			f.Add(stepOf(channels[name], all[name]), rebuilding)
		}
		steps := eventfulSteps(f, rebuilding, lane)
		for _, step := range steps {
			f.Add(step, rebuilding)
		}
		f.Add(slices.Concat(steps...), rebuilding)
		f.Add(slices.Concat(slices.Concat(steps...), stepOf(opWait, make([]byte, 50))), rebuilding)
	}
}

// eventfulSteps returns the first message of each kind on the last player's lane,
// while that player talks, desyncs and is repaired, and a spectator joins.
func eventfulSteps(f *testing.F, rebuilding bool, lane func(*conn) *lane) (steps [][]byte) {
	w, p := fuzzedRoom(f, rebuilding)
	seen := map[[2]byte]bool{}
	lane(p.conn).tamper = func(channel uint8, msg []byte) []byte {
		step, kind := stepOf(channel, msg), [2]byte{channel}
		if e, ok := ordered(channel, msg); ok {
			kind[1] = byte(e.Type)
		}
		if step != nil && !seen[kind] {
			seen[kind] = true
			steps = append(steps, step)
		}
		return msg
	}
	p.corrupt(10)
	w.reach(8)
	require.NoError(f, p.Command(2, []byte("go")))
	require.NoError(f, p.Publish(2, "k", "v"))
	require.NoError(f, p.Say(0, []byte("hi")))
	require.NoError(f, w.players[0].Say(0, []byte("ho")))
	w.spectate()
	w.reach(60)
	require.NotEmpty(f, noticesOf[lockstep.Restored](p.player))
	return steps
}
