package simnet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

func TestAClientWhoseClockIsADayOffSendsTheSameBytes(t *testing.T) {
	run := func(skew time.Duration) uint64 {
		sim := netsim.New(1)
		listener, err := session.Listen(":7777", session.ListenOptions{
			Options: session.Options{Network: On(sim.NewHost("server"))}, KeyLifetime: 3 * time.Second,
		})
		require.NoError(t, err)
		host := sim.NewHost("client")
		host.SetProfile(netsim.MustProfile("loss5"))
		conn, err := session.Connect(listener.URL().String(), session.DialOptions{
			Options: session.Options{Network: network{host: host, skew: skew}},
		})
		require.NoError(t, err)
		sim.Run(2 * time.Second)
		sim.Every(20*time.Millisecond, func() { require.NoError(t, conn.Send(0, []byte("input"))) })
		sim.Run(10 * time.Second)
		require.Equal(t, session.UDP, conn.Stats().Path)
		return sim.Hash()
	}
	assert.Equal(t, run(0), run(24*time.Hour))
	assert.Equal(t, run(0), run(-24*time.Hour))
}

func TestAProgramGoesByItsHostsClock(t *testing.T) {
	sim := netsim.New(1)
	host := sim.NewHost("slow")
	host.SetDrift(-0.01)
	program := On(host)
	start := program.Now()
	var waited, elapsed time.Duration
	program.AfterFunc(99*time.Second, func() {
		waited = program.Now().Sub(start)
		elapsed = sim.Elapsed()
	})
	sim.Run(time.Hour)
	assert.Equal(t, 99*time.Second, waited.Round(time.Microsecond))
	assert.Equal(t, 100*time.Second, elapsed.Round(time.Microsecond))
}

func TestAnUnknownHostIsUnreachable(t *testing.T) {
	sim := netsim.New(1)
	conn, err := session.Connect("stepwire://nowhere", session.DialOptions{Options: session.Options{Network: On(sim.NewHost("client"))}})
	require.NoError(t, err)
	sim.Run(time.Second)
	assert.ErrorIs(t, conn.Err(), session.ErrUnreachable)
}
