package admission

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

const ms = time.Millisecond

func TestTheMoreALoginHasToLoseTheLongerItIsAdmitted(t *testing.T) {
	const low, busy = proto.ErrLowMemory, proto.ErrBusy
	for conditions, want := range map[Conditions][4]session.Code{ // by Entry
		{Memory: 0.7, ClientShare: 0.4}: {},
		{Busy: true}:                    {busy, busy},
		{Memory: 0.8}:                   {low, low},
		{Memory: 0.9}:                   {low, low, low},
		{Memory: 0.6, ClientShare: 0.5}: {low, low, low},
		{Memory: 0.6, RoomShare: 0.5}:   {low, low, low},
		{Memory: 0.96}:                  {low, low, low, session.ErrLimit},
	} {
		for entry, code := range want {
			require.Equal(t, code, proto.CodeOf(conditions.Check(Entry(entry))), "%+v, entry %d", conditions, entry)
		}
	}
}

func TestWhenARelayIsBusy(t *testing.T) {
	start, late := time.Unix(1, 0), session.Load{Lateness: 11 * ms}
	s := NewStrain(10 * ms)
	s.AddMembers(fewMembers - 1)
	require.False(t, s.Busy(start, late), "so few are not the cause")
	s.AddMembers(1)
	require.False(t, s.Busy(start, session.Load{Busy: 0.7, Lateness: 9 * ms}))
	require.True(t, s.Busy(start, late))
	require.True(t, s.Busy(start.Add(2*time.Second), session.Load{Busy: 0.7}), "it has hardly eased")
	require.True(t, s.Busy(start.Add(4*time.Second), session.Load{}))
	require.False(t, s.Busy(start.Add(5*time.Second), session.Load{}))
	require.True(t, s.Busy(start.Add(time.Minute), session.Load{Busy: 0.8}))

	off := NewStrain(-1)
	off.AddMembers(1000)
	require.False(t, off.Busy(start, session.Load{Busy: 1, Lateness: time.Second}))
}

// The model's players show in the load a second after their room opens, and each
// takes an equal part of a core.
func TestACrowdIsLetInOnlyAsFarAsTheRelayCanBear(t *testing.T) {
	for _, c := range []struct{ capacity, roomsPerSecond int }{{200, 20}, {1000, 20}, {1000, 200}, {4000, 500}} {
		s, start := NewStrain(10*ms), time.Unix(1, 0)
		var admitted []time.Time
		playing := 0
		for now := start; now.Sub(start) < 20*time.Second; now = now.Add(time.Second / time.Duration(c.roomsPerSecond)) {
			for playing < len(admitted) && now.Sub(admitted[playing]) >= time.Second {
				playing++
			}
			load := session.Load{Busy: float64(4*playing) / float64(c.capacity)}
			if !s.Busy(now, load) && s.Promise(now, load, 4) {
				admitted = append(admitted, now)
				s.AddMembers(4)
			}
		}
		require.InDelta(t, 0.8, float64(4*len(admitted))/float64(c.capacity), 0.1, "%+v", c)
	}
}
