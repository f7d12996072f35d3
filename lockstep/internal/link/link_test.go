package link

import (
	"bytes"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A tap keeps what is sent on it, unless it is full.
type tap struct {
	sent [][]byte
	full bool
}

func (t *tap) Send(_ uint8, msg []byte) error {
	if t.full {
		return ErrFull
	}
	t.sent = append(t.sent, bytes.Clone(msg))
	return nil
}

func (t *tap) SendUnreliable(channel uint8, msg []byte) error { return t.Send(channel, msg) }

func TestAStreamKeepsItsOrderThroughBackPressureAndReordering(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var conn tap
		var want, got []byte
		sender, receiver, stale := NewStream(&conn, 1), NewStream(nil, 1), NewStream(&conn, 3)
		stale.Send(wire.Envelope{Body: []byte{99}})
		for i := range byte(20) {
			conn.full = rapid.Bool().Draw(t, "full")
			m := wire.Envelope{Body: []byte{i}}
			if rapid.Bool().Draw(t, "may be refused") {
				if !sender.TrySend(m) {
					continue
				}
			} else {
				sender.Send(m)
			}
			want = append(want, i)
		}
		conn.full = false
		require.True(t, sender.Retry())
		for _, msg := range rapid.Permutation(slices.Concat(conn.sent, conn.sent)).Draw(t, "arrivals") {
			e, _ := wire.ParseEnvelope(msg)
			for ready := receiver.Accept(e); ready; e, ready = receiver.Next() {
				got = append(got, e.Body...)
			}
		}
		require.Equal(t, want, got)
	})
}

func TestAStreamOverflowsAtItsLimitsInEachDirection(t *testing.T) {
	for size, fit := range map[int]struct{ unsent, early int64 }{
		0:                       {MaxUnsentMessages, MaxWaitingBytes / EarlyOverhead},
		MaxWaitingBytes/4 - 100: {4, 4},
	} {
		sender, receiver := NewStream(&tap{full: true}, 1), NewStream(nil, 1)
		for n := range fit.early + 1 {
			e := wire.Envelope{Stream: 1, Number: n + 2, Body: make([]byte, size)}
			sender.Send(e)
			receiver.Accept(e)
			require.Equal(t, n >= fit.unsent, sender.Overflowed())
			require.Equal(t, n >= fit.early, receiver.Overflowed())
		}
	}
}

func TestEachEventMovesAHandshakeOnlyFromItsOwnStates(t *testing.T) {
	// The states that an event leads to, from Greeting to Gone.
	for name, c := range map[string]struct {
		event func(*Handshake)
		to    []Handshake
	}{
		"greet":              {(*Handshake).Greet, []Handshake{Greeted, Greeted, Reporting, Answered, Welcomed, Gone}},
		"hello":              {func(h *Handshake) { h.Hello(false) }, []Handshake{Answered, Answered, Reporting, Answered, Welcomed, Gone}},
		"hello in a rebuild": {func(h *Handshake) { h.Hello(true) }, []Handshake{Reporting, Reporting, Reporting, Answered, Welcomed, Gone}},
		"end of report":      {(*Handshake).EndReport, []Handshake{Greeting, Greeted, Answered, Answered, Welcomed, Gone}},
		"welcome":            {(*Handshake).Welcome, []Handshake{Greeting, Greeted, Welcomed, Welcomed, Welcomed, Gone}},
		"knock":              {func(h *Handshake) { h.Knock() }, []Handshake{Greeting, Greeting, Greeting, Greeting, Greeting, Gone}},
	} {
		for from, want := range c.to {
			h := Handshake(from)
			c.event(&h)
			require.Equal(t, want, h, "%s in state %d", name, from)
		}
	}
	for h, used := range map[Handshake]bool{Greeting: false, Greeted: false, Reporting: true, Answered: true, Welcomed: true, Gone: false} {
		require.Equal(t, used, h.Knock())
	}
}

func TestAJoinKnocksUntilItIsWelcomedAndNeverGoesBackAnEpoch(t *testing.T) {
	var conn tap
	j := NewJoin(&conn)
	knocks := func(from, to time.Duration) int {
		conn.sent = nil
		for now := from; now < to; now += 100 * time.Millisecond {
			j.Knock(now)
		}
		return len(conn.sent)
	}
	in := func(epoch uint64) wire.Greeting { return wire.Greeting{Epoch: wire.Epoch{Number: epoch}} }
	require.Equal(t, 2, knocks(0, 3*time.Second))
	require.True(t, j.Greet(3*time.Second, 5, in(2)))
	require.Zero(t, knocks(3*time.Second, 18*time.Second), "a rebuild may be under way")
	require.Equal(t, 2, knocks(18*time.Second, 20*time.Second))
	j.Welcome()
	require.Zero(t, knocks(20*time.Second, time.Minute))

	require.False(t, j.Greet(time.Minute, 5, in(2)), "a repeat")
	require.False(t, j.Greet(time.Minute, 7, in(1)))
	require.True(t, j.Welcomed())
	require.True(t, j.Greet(time.Minute, 7, in(2)))
	require.False(t, j.Welcomed())
}

func TestAPackerSplitsOnlyBetweenFields(t *testing.T) {
	var p Packer
	var sizes []int
	send := func(msg []byte) { sizes = append(sizes, len(msg)) }
	p.Start(wire.Label{})
	p.Finish(send)
	for _, size := range []int{500, 522, 1, 400} {
		p.Add(make([]byte, size), send)
	}
	p.Finish(send)
	require.Equal(t, []int{wire.MaxDatagram, 2 + 401}, sizes)
}

func TestAnAllowanceGivesItsBurstAndThenItsRate(t *testing.T) {
	var a Allowance
	spend := func(now time.Duration) (n int) {
		for a.Spend(now, 1024-messageCharge, SenderBurst) {
			n++
		}
		return n
	}
	require.Equal(t, []int{16, 4, 16}, []int{spend(0), spend(time.Second), spend(time.Hour)})
}

func TestAPipeIsBoundedAndDrainsAfterItCloses(t *testing.T) {
	var p Pipe
	require.NoError(t, p.Send(3, []byte("last")))
	require.ErrorIs(t, p.Send(0, make([]byte, MaxPipeBytes)), ErrFull)
	p.Close()
	require.ErrorIs(t, p.Send(0, nil), io.ErrClosedPipe)
	var got []byte
	require.True(t, p.Drain(func(channel uint8, msg []byte) { got = append(append(got, channel), msg...) }))
	require.Equal(t, "\x03last", string(got))
}
