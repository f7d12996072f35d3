package intro

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

// A fakePeer keeps what the relay sends it.
type fakePeer struct {
	addr      netip.AddrPort
	seats     lockstep.SeatSet
	busy      bool
	unacked   int
	serial    uint64
	directory proto.Directory
	signals   []proto.Signal
}

func (p *fakePeer) RemoteAddr() netip.AddrPort { return p.addr }

func (p *fakePeer) Unacked(uint8) int { return p.unacked }

func (p *fakePeer) SendBulk(_ uint8, data []byte) error {
	if p.busy {
		return session.ErrBackPressure
	}
	if msg, _ := proto.ParseRelayDirect(data); msg.Directory != nil {
		p.directory = *msg.Directory
	} else {
		p.signals = append(p.signals, *msg.Signal)
	}
	return nil
}

type fakeRoom struct {
	Introducer
	now   time.Time
	peers []*fakePeer
}

// newFakeRoom returns a room in which so many players have made an offer.
func newFakeRoom(players int, offer proto.Offer) *fakeRoom {
	r := &fakeRoom{now: time.Unix(1e9, 0)}
	r.NewSecret = func() auth.Secret { return auth.Secret{byte(r.generation)} }
	for seat := range players {
		p := &fakePeer{addr: netip.AddrPortFrom(netip.AddrFrom4([4]byte{198, 51, 100, byte(seat)}), 4000), seats: lockstep.Seats(seat)}
		r.peers = append(r.peers, p)
		r.offer(p, offer)
	}
	return r
}

// offer sends an offer that also has the player's own address.
func (r *fakeRoom) offer(p *fakePeer, o proto.Offer) {
	p.serial++
	o.Serial = p.serial
	o.Candidates = append([]netip.AddrPort{p.addr}, o.Candidates...)
	r.send(p, proto.Direct{Offer: &o})
}

func (r *fakeRoom) send(p *fakePeer, msg proto.Direct) {
	r.Receive(r.now, p, p.seats, msg.Encode())
	r.Advance(r.now)
}

// wake goes on to the time that the introducer has asked for.
func (r *fakeRoom) wake() (waited time.Duration) {
	waited = r.Advance(r.now).Sub(r.now)
	r.now = r.now.Add(waited)
	r.Advance(r.now)
	return waited
}

func TestEachPairSharesASecretOfItsOwnAndOnlyPlausibleAddresses(t *testing.T) {
	r := newFakeRoom(3, proto.Offer{Candidates: []netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:53")}})
	a, b := r.peers[0].directory, r.peers[1].directory
	require.Len(t, a.Contacts, 2)
	assert.Equal(t, proto.Contact{
		ID: b.Self, Seats: lockstep.Seats(1), Secret: b.Contacts[0].Secret, Candidates: []netip.AddrPort{r.peers[1].addr},
	}, a.Contacts[0])
	assert.NotEqual(t, a.Contacts[0].Secret, a.Contacts[1].Secret)

	assert.Equal(t, 2*time.Minute, r.wake())
	assert.NotEqual(t, a.Contacts[0].Secret, r.peers[0].directory.Contacts[0].Secret)
	assert.Equal(t, a.Generation+1, r.peers[0].directory.Generation)
}

func TestSpectatorsAndThePlayersOfADisabledRoomAreNotIntroduced(t *testing.T) {
	r := newFakeRoom(1, proto.Offer{})
	r.offer(&fakePeer{}, proto.Offer{})
	r.Disabled = true
	r.offer(&fakePeer{seats: lockstep.Seats(1)}, proto.Offer{})
	assert.Empty(t, r.peers[0].directory.Contacts)
}

func TestAPlayerOverTheLimitWaitsForAnotherToGo(t *testing.T) {
	r := newFakeRoom(maxPlayers+1, proto.Offer{})
	last := r.peers[maxPlayers]
	assert.Zero(t, last.directory)
	r.Remove(r.now, r.peers[0])
	r.Advance(r.now)
	assert.Len(t, last.directory.Contacts, maxPlayers-1)
	_, listed := r.peers[1].directory.Contact(r.peers[0].directory.Self)
	assert.False(t, listed)
}

func TestAFloodOfOffersIsSlowedAndTheLatestArrives(t *testing.T) {
	r := newFakeRoom(2, proto.Offer{})
	flooder, other := r.peers[0], r.peers[1]
	before := other.directory.Serial
	for range 100 {
		flooder.addr = netip.AddrPortFrom(flooder.addr.Addr(), flooder.addr.Port()+1)
		r.offer(flooder, proto.Offer{})
	}
	assert.EqualValues(t, offerBurst-1, other.directory.Serial-before)
	for range offerInterval / retryInterval {
		r.wake()
	}
	assert.Equal(t, []netip.AddrPort{flooder.addr}, other.directory.Contacts[0].Candidates)
}

func TestADirectoryThatMeetsBackPressureIsSentAgain(t *testing.T) {
	r := newFakeRoom(1, proto.Offer{})
	first := r.peers[0]
	first.busy = true
	r.offer(&fakePeer{seats: lockstep.Seats(1)}, proto.Offer{})
	first.busy = false
	assert.Equal(t, retryInterval, r.wake())
	assert.Len(t, first.directory.Contacts, 1)
}

func TestNothingIsAddedForAPlayerWhoIsFarBehind(t *testing.T) {
	r := newFakeRoom(2, proto.Offer{Carrier: "webrtc", NeedsCarrier: true})
	from, to := r.peers[0], r.peers[1]
	to.unacked = maxUnacked
	r.send(from, proto.Direct{Signal: &proto.Signal{Other: to.directory.Self}})
	r.offer(&fakePeer{seats: lockstep.Seats(2)}, proto.Offer{})
	assert.Empty(t, to.signals)
	assert.Len(t, to.directory.Contacts, 1)

	to.unacked = 0
	r.wake()
	assert.Len(t, to.directory.Contacts, 2)
}

func TestSignalsPassOnlyWhereACarrierIsNeededAndWithinTheirRate(t *testing.T) {
	for needed, want := range map[bool]int{false: 0, true: signalBurst} {
		r := newFakeRoom(2, proto.Offer{Carrier: "webrtc", NeedsCarrier: needed})
		from, to := r.peers[0], r.peers[1]
		for range 2 * signalBurst {
			r.send(from, proto.Direct{Signal: &proto.Signal{Other: to.directory.Self}})
		}
		require.Len(t, to.signals, want)
		for _, s := range to.signals {
			assert.Equal(t, from.directory.Self, s.Other)
		}
	}
}

func FuzzDirectMessage(f *testing.F) {
	f.Add([]byte(`{"offer":{"serial":2,"candidates":["192.0.2.1:7777","[2001:db8::1]:1",""]}}`))
	f.Add([]byte(`{"signal":{"other":2,"data":"AA=="}}`))
	f.Fuzz(func(t *testing.T, msg []byte) {
		r := newFakeRoom(2, proto.Offer{Carrier: "webrtc", NeedsCarrier: true})
		r.Receive(r.now, r.peers[0], r.peers[0].seats, msg)
		r.Advance(r.now)
		contacts := r.peers[1].directory.Contacts
		require.Len(t, contacts, 1)
		require.LessOrEqual(t, len(contacts[0].Candidates), session.MaxMeshCandidates)
	})
}
