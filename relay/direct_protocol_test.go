package relay

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
)

func TestOnlyPlausibleCandidatesArePassedOn(t *testing.T) {
	const home, away = "198.51.100.1", "203.0.113.1"
	for _, c := range []struct {
		candidate, owner, prober string
		want                     bool
	}{
		{home, home, away, true},
		{"192.0.2.1", home, away, false},
		{"2001:db8::1", home, away, true},
		{"192.168.0.2", home, home, true},
		{"192.168.0.2", home, away, false},
		{"100.64.0.2", home, away, false},
		{"fd00::2", home, away, false},
		{"192.168.0.2", "192.168.0.2", "192.168.0.3", true},
		{"192.168.0.2", "192.168.0.2", away, false},
		{"127.0.0.1", "127.0.0.1", "127.0.0.1", true},
		{"127.0.0.1", home, home, false},
		{"169.254.0.1", home, home, false},
		{"224.0.0.1", home, home, false},
		{"2001:db8::1%eth0", home, away, false},
	} {
		ip := netip.MustParseAddr
		assert.Equal(t, c.want, plausible(ip(c.candidate), ip(c.owner), ip(c.prober)), "%+v", c)
	}
}

func FuzzDirectMessage(f *testing.F) {
	f.Add([]byte(`{"offer":{"serial":1,"candidates":["192.0.2.1:7777","[2001:db8::1]:1",""]}}`))
	f.Add([]byte(`{"signal":{"other":1,"data":"AA=="}}`))
	f.Fuzz(func(t *testing.T, msg []byte) {
		in, now := introducer{opts: &Options{}}, time.Now()
		ok := in.receive(now, &member{place: place{Seats: 1}, peer: &session.Peer{}}, msg)
		if len(in.members) == 0 {
			return
		}
		require.True(t, ok)
		in.members[0].published = in.members[0].latest
		dir := in.directoryFor(now, &directMember{peer: &session.Peer{}})
		require.LessOrEqual(t, len(dir.Contacts[0].Candidates), session.MaxMeshCandidates)
		require.NotEmpty(t, encode(directMessage{Directory: dir}))
	})
}
