package relay_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

func TestTwoPeersPlayOverOnePlainConnectionWithoutARelay(t *testing.T) {
	w := newWorld(t, 1)
	newPeer := func(name string) *player {
		return &player{w: w, host: w.NewHost(name), sums: map[lockstep.Tick]uint64{}}
	}
	host, guest := newPeer("host"), newPeer("guest")
	guest.host.SetProfile(netsim.MustProfile("loss20"))

	listener, err := session.Listen(":7777", session.ListenOptions{Options: session.Options{Network: simnet.On(host.host)}})
	require.NoError(t, err)
	toHost, err := session.Connect(listener.URL().String(), session.DialOptions{Options: session.Options{Network: simnet.On(guest.host)}})
	require.NoError(t, err)
	var toGuest *session.Conn
	w.await(10*time.Second, "the guest", func() bool {
		toGuest, err = listener.Accept(expired())
		return err == nil
	})

	sequencer, err := lockstep.NewSequencer(w.Now(), lockstep.SequencerConfig{Rules: duel, Seed: 1})
	require.NoError(t, err)
	own, _, err := sequencer.Loopback(w.Now(), lockstep.Attachment{Seats: lockstep.Seats(0), Role: lockstep.Host})
	require.NoError(t, err)
	member, err := sequencer.Attach(w.Now(), toGuest, lockstep.Attachment{Seats: lockstep.Seats(1)})
	require.NoError(t, err)
	w.Every(4*time.Millisecond, func() {
		require.NoError(t, toGuest.Poll(func(channel uint8, msg []byte) { sequencer.Receive(w.Now(), member, channel, msg) }))
		sequencer.Advance(w.Now())
		toGuest.Flush()
	})

	host.play(own, host.summing(lockstep.Delay{}))
	guest.play(toHost, guest.summing(lockstep.Delay{}))
	w.Run(10 * time.Second)
	w.playOn(time.Second, host, guest)
	require.Greater(t, guest.status.Confirmed, lockstep.Tick(400))
}
