package session_test

import (
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// chaos runs one connection through faults that the seed picks, heals the
// network, and demands every reliable message once. It returns the run's hash.
func chaos(t *testing.T, seed uint64) uint64 {
	w := newWorld(t, seed, session.ListenOptions{KeyLifetime: time.Duration(2+seed%5) * time.Second})
	rand := w.Rand()
	path := builtInPaths[rand.IntN(len(builtInPaths))]
	profiles := []string{
		"clean", "loss5", "loss20", "outage", "wander", "loss20,wander=100ms",
		"delay=80ms,jitter=40ms,loss=3%,reorder=10%,duplicate=5%,rate=2mbit",
	}
	p := w.connect(w.newHost("clean"), session.DialOptions{Path: path})
	p.host.SetProfile(netsim.MustProfile(profiles[rand.IntN(len(profiles))]))
	up, down := p.startFlows()

	direction := func() netsim.Direction { return []netsim.Direction{netsim.Up, netsim.Down, netsim.Both}[rand.IntN(3)] }
	bulk := map[*flow]int{}
	faults := []func(){
		func() { p.host.SetFaults(netsim.Faults{BlockUDP: direction()}) },
		func() { p.host.SetFaults(netsim.Faults{BlockTCP: direction()}) },
		func() { p.host.SetFaults(netsim.Blackout()) },
		func() { p.host.SetFaults(netsim.Faults{MaxDatagram: 700}) },
		func() { p.host.SetFaults(netsim.Faults{}) },
		func() { p.host.SetFaults(netsim.Faults{}) },
		func() { p.host.SetAddrs(netip.AddrFrom4([4]byte{203, 0, 113, byte(1 + rand.IntN(250))})) },
		func() { p.host.Freeze(time.Duration(rand.IntN(1500)) * time.Millisecond) },
		func() { p.host.SetDrift(0.01 * (2*rand.Float64() - 1)) },
		p.host.Rebind,
		p.host.CutStreams,
		p.client.NetworkChanged,
	}
	for until := w.Now().Add(15 * time.Second); w.Now().Before(until); {
		faults[rand.IntN(len(faults))]()
		f, size := []*flow{up, down}[rand.IntN(2)], rand.IntN(8000)
		require.NoError(t, f.from.Send(bulkChannel, make([]byte, size)))
		bulk[f] += size
		w.Run(time.Duration(rand.IntN(2000)) * time.Millisecond)
	}
	p.host.SetFaults(netsim.Faults{})
	p.host.SetProfile(netsim.MustProfile("clean"))
	finish(up, down)
	w.await(30*time.Second, "the large messages", func() bool { return up.bulk >= bulk[up] && down.bulk >= bulk[down] })
	p.awaitPath(30*time.Second, bestPath(path))
	w.Run(2 * time.Second) // for any double to show
	assert.Equal(t, bulk[up], up.bulk)
	assert.Equal(t, bulk[down], down.bulk)
	return w.Hash()
}

func TestNoReliableMessageIsLostOrDoubledUnderRandomFaults(t *testing.T) {
	seeds := 30
	if text := os.Getenv("STEPWIRE_SEEDS"); text != "" {
		var err error
		seeds, err = strconv.Atoi(text)
		require.True(t, err == nil && seeds > 0, "STEPWIRE_SEEDS is %q, and must be a positive whole number", text)
	}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { chaos(t, seed) })
	}
}

func TestOneSeedGivesOneRun(t *testing.T) {
	first := chaos(t, 7)
	assert.Equal(t, first, chaos(t, 7))
	assert.NotEqual(t, first, chaos(t, 8))
}
