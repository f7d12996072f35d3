package gallery

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

func TestTheDelayIsNeverShorterThanAsked(t *testing.T) {
	const ms = time.Millisecond
	base := (&wire.Rules{TickRate: 10, InputScale: 2, InputOffset: 3}).Timebase()
	for asked, want := range map[time.Duration]time.Duration{ms: 400 * ms, 800 * ms: 800 * ms, 801 * ms: 1200 * ms} {
		g := New(base, asked)
		assert.Equal(t, want, g.Delay())
	}
}

func TestTheSnapshotIsOldEnoughAndNotMuchOlder(t *testing.T) {
	const delay, interval = 350, 100 // in turns
	g := New((&wire.Rules{TickRate: 10}).Timebase(), delay*time.Second/10)
	for confirmed := range wire.Turn(5000) {
		latest := link.Parcel{Turn: confirmed / interval * interval, Size: 1}
		g.Advance(latest, g.Snapshot().Turn, confirmed)
		require.LessOrEqual(t, g.Snapshot().Turn, g.Visible(confirmed))
		require.Less(t, confirmed-g.Snapshot().Turn, wire.Turn(2*delay+interval+1))
	}
	g.Advance(link.Parcel{}, 4999, 5000)
	assert.Equal(t, wire.NoSnapshot, g.Snapshot().Turn, "its frames have left the log")
}
