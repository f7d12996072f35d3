package netmodel

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/udp/netsim"
)

func TestALaneDeliversEachReliableMessageOnceAndLosesOthers(t *testing.T) {
	for _, payload := range []int{0, 4} {
		var inbox Inbox
		clock, link := netsim.NewClock(), netsim.NewLink(netsim.Profile{Loss: 0.5, Duplicate: 0.5}, netsim.Up, 1)
		lane := NewLane(Model{Payload: payload, Repeats: []time.Duration{time.Millisecond}}, clock, link, inbox.Deliver)
		var sent []byte
		for i := range byte(200) {
			sent = append(sent, i)
			require.NoError(t, lane.Send(0, []byte{i}))
			require.NoError(t, lane.SendUnreliable(1, []byte{i}))
		}
		var got [2][]byte
		poll := func() {
			clock.Run(time.Second)
			require.NoError(t, inbox.Poll(func(channel uint8, msg []byte) { got[channel] = append(got[channel], msg...) }))
		}
		poll()
		require.Zero(t, got, "nothing leaves before a flush")
		lane.Flush()
		poll()
		require.ElementsMatch(t, sent, got[0])
		require.InDelta(t, 100, len(got[1]), 30)
	}
}
