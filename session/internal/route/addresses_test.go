package route

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

func at(n byte) Address {
	return Address{Remote: netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, n}), 9)}
}

func (s *Addresses) see(now time.Time, n byte, size int) (challenged bool) {
	_, challenged = s.Seen(now, at(n), size, func() uint64 { return uint64(n) })
	return challenged
}

func (s *Addresses) allows(to Address, size int) bool {
	_, ok := s.Destination(to, size)
	return ok
}

func TestAServerMovesOnlyToAnAddressThatReturnsItsOwnToken(t *testing.T) {
	var s Addresses
	assert.True(t, s.see(start, 1, 50))
	assert.False(t, s.see(start.Add(challengeInterval-ms), 1, 50))
	assert.True(t, s.see(start.Add(challengeInterval), 1, 50))
	assert.True(t, s.see(start, 2, 50))

	assert.False(t, s.Verify(at(2), 1))
	assert.False(t, s.Verify(at(3), 1))
	assert.Zero(t, s.Current())
	assert.True(t, s.Verify(at(1), 1))
	assert.Equal(t, at(1).Remote, s.Current())
	assert.False(t, s.Verify(at(2), 2), "a move ends the other challenges")
	assert.False(t, s.see(start.Add(time.Hour), 1, 50))
}

func TestAnUnprovenAddressGetsThreeTimesWhatItSent(t *testing.T) {
	var s Addresses
	assert.False(t, s.allows(Address{}, 1))
	s.see(start, 1, 50)
	assert.True(t, s.allows(at(1), 100))
	assert.False(t, s.allows(Address{}, 51))
	assert.True(t, s.allows(Address{}, 50))
	assert.False(t, s.allows(at(2), 1))

	for range 100 {
		s.see(start, 1, wire.MaxDatagram)
	}
	assert.False(t, s.allows(at(1), 3*wire.MaxDatagram+1), "credit cannot be saved up")
}

func TestTheOldestChallengeMakesWay(t *testing.T) {
	var s Addresses
	for n := range byte(maxUnproven + 1) {
		s.see(start, n, 50)
	}
	assert.False(t, s.Verify(at(0), 0))
	assert.True(t, s.Verify(at(1), 1))
}

func TestAClientTriesEachAddressAndThenANewSocket(t *testing.T) {
	var s Addresses
	p := NewProber(start)
	s.Aim(start, []netip.AddrPort{at(1).Remote, at(2).Remote}, 0, Untried)
	var reopened []time.Duration
	for d := time.Duration(0); d < 40*time.Second; d += 100 * ms {
		if s.Search(&timing.Agenda{Now: start.Add(d)}, &p) {
			s.Reopened(start.Add(d))
			reopened = append(reopened, d/time.Second)
		}
		require.Equal(t, at(byte(1+d/candidateTime%2)).Remote, s.Current(), "after %v", d)
	}
	assert.Equal(t, []time.Duration{5, 15, 35}, reopened)
}

func TestAClientKeepsToAnAddressThatWorks(t *testing.T) {
	var s Addresses
	both := []netip.AddrPort{at(1).Remote, at(2).Remote}
	s.Aim(start, both, 0, Untried)
	assert.False(t, s.Prefer(start, at(3).Remote, Untried))
	assert.True(t, s.Prefer(start, at(2).Remote, Untried))

	assert.False(t, s.Prefer(start, at(1).Remote, Healthy))
	s.Aim(start, both, 0, Healthy)
	assert.Equal(t, at(2).Remote, s.Current())

	s.Aim(start, both, 7000, Failed)
	assert.Equal(t, "192.0.2.1:7000", s.Current().String())
}
