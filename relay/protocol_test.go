package relay

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

func golden(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name + ".json")
	require.NoError(t, err)
	return data
}

var goldenRules = lockstep.Rules{Seats: 4, InputSize: 6, TickRate: 30, Late: lockstep.Wait}

// A Client that is welcomed by a deposed owner must not follow it.
func TestClientRefusesAnOlderEpoch(t *testing.T) {
	network := netsim.New(1)
	epochs := []lockstep.Epoch{{Number: 2, Relay: 5}, {Number: 1, Relay: 9}, {Number: 2, Relay: 4}, {Number: 3, Relay: 1}}
	opts := session.ListenOptions{Options: session.Options{Protocol: proto.Name, Network: simnet.On(network.NewHost("relay"))}}
	opts.Login = func(context.Context, *session.Request) (session.Admission, error) {
		return session.Admission{Join: func(time.Time, *session.Peer) ([]byte, error) {
			w := proto.Welcome{Notice: proto.Notice{Ticket: "ticket"}, Rules: goldenRules, Epoch: epochs[0]}
			epochs = epochs[1:]
			return w.Encode(), nil
		}}, nil
	}
	l, err := session.Listen(":7777", opts)
	require.NoError(t, err)
	var join JoinOptions
	join.Dial.Network = simnet.On(network.NewHost("player"))
	c, err := Connect(l.URL().String(), join)
	require.NoError(t, err)
	network.Every(10*time.Millisecond, func() { require.NoError(t, c.Poll(nil)) })

	require.True(t, network.RunUntil(time.Second, c.Joined))
	first, err := l.Accept(t.Context())
	require.NoError(t, err)
	first.Disconnect(proto.ErrMoved, "")
	require.True(t, network.RunUntil(5*time.Second, func() bool { return c.Stats().Reconnects > 0 }))
	assert.EqualValues(t, 3, c.Stats().Epoch.Number)
}

// FuzzLogin sends two logins to a real room.
func FuzzLogin(f *testing.F) {
	f.Add(golden(f, "hello"), []byte(`{"probe":true}`))
	f.Add(golden(f, "hello-quick"), golden(f, "hello-list"))
	f.Add([]byte(`{"client":"a","attempt":1,"mode":"create","rules":{"seats":2}}`), []byte(`{"client":"b","attempt":1,"mode":"quick-match","resuming":true}`))
	f.Add([]byte(`{"client":"a","attempt":1,"room":"r","rules":{"seats":64},"local_players":64}`), []byte(`{"client":"b","attempt":1,"room":"r","spectate":true}`))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		network := netsim.New(1)
		var opts Options
		opts.Listen.Network = simnet.On(network.NewHost("relay"))
		s, err := Listen(":7777", opts)
		require.NoError(t, err)
		dial := session.DialOptions{Options: session.Options{Protocol: proto.Name, Network: simnet.On(network.NewHost("player"))}}
		for _, dial.Hello = range [][]byte{first, second} {
			_, _ = session.Connect(s.URL().String(), dial) // too long a hello fails here
			network.Run(100 * time.Millisecond)
		}
		for _, room := range s.Rooms() {
			free := proto.AllSeats(room.Rules)
			for _, m := range room.Members {
				require.Zero(t, m.Seats&^free)
				free &^= m.Seats
			}
		}
	})
}

// FuzzSideChannels sends a notice or a direct message each way, in a real room.
func FuzzSideChannels(f *testing.F) {
	for _, name := range []string{"notice", "notice-waiting", "offer", "signal", "directory"} {
		f.Add(golden(f, name))
	}
	f.Fuzz(func(t *testing.T, msg []byte) {
		network := netsim.New(1)
		var opts Options
		opts.Listen.Network = simnet.On(network.NewHost("relay"))
		s, err := Listen(":7777", opts)
		require.NoError(t, err)
		join := JoinOptions{Room: "friday", Rules: goldenRules, Direct: true}
		join.Dial.Network = simnet.On(network.NewHost("player"))
		c, err := Connect(s.URL().String(), join)
		require.NoError(t, err)
		network.Every(20*time.Millisecond, func() { require.NoError(t, c.Poll(func(uint8, []byte) {})) })
		require.True(t, network.RunUntil(time.Second, c.Joined))

		c.receiveNotice(msg)
		c.receiveIntroduction(msg)
		require.NoError(t, errors.Join(c.Send(proto.NoticeChannel, msg), c.Send(proto.DirectChannel, msg)))
		network.Run(100 * time.Millisecond)
		require.Len(t, s.Rooms(), 1)
		require.True(t, c.Stats().Connected)
	})
}
