package vote

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal/catchup"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// voters makes a room from a letter for each member: a player, a host, a lagging
// player, a spectator or the referee. Those with seats have the seat of their place.
func voters(letters string) (all []Voter, present wire.Seats) {
	for i, letter := range letters {
		v := Voter{Ballot: new(Ballot), State: catchup.Synced, CanChecksum: true, CanSerialize: true, Lagging: letter == 'l'}
		v.Role = map[rune]wire.Role{'h': wire.Host, 's': wire.Spectator, 'r': wire.Referee}[letter]
		if v.Role <= wire.Host {
			v.Seats = 1 << i
		}
		all = append(all, v)
		present |= v.Seats
	}
	return all, present
}

var auditRules = wire.Rules{TickRate: 10, ChecksumInterval: 1}

func batch(first wire.SumIndex, sum byte) wire.Checksums {
	b := wire.Checksums{First: first}
	b.Add(uint64(sum))
	return b
}

// judge submits each voter's first checksum, unless it is '-', and judges it at an age.
func judge(room, sums string, age time.Duration) (*Audit, []Voter, *Verdict) {
	all, present := voters(room)
	a := NewAudit(&auditRules, 0)
	for i, sum := range []byte(sums) {
		if sum != '-' {
			a.Submit(all, i, batch(0, sum))
		}
	}
	return &a, all, a.Judge(wire.Tick(age/(100*time.Millisecond)), present, all)
}

func TestWhoseChecksumStands(t *testing.T) {
	const soon = time.Second
	for name, c := range map[string]struct {
		room, sums string
		age        time.Duration
		want       *Verdict
	}{
		"all agree":                       {"ppp", "aaa", soon, nil},
		"the majority's":                  {"hpp", "baa", soon, &Verdict{Differing: []int{0}}},
		"the referee's":                   {"ppr", "aab", soon, &Verdict{Differing: []int{0, 1}}},
		"never a spectator's":             {"pss", "abb", soon, &Verdict{Differing: []int{1, 2}}},
		"in a tie, the lowest seat's":     {"pp", "ab", soon, &Verdict{Differing: []int{1}, Tied: true}},
		"in a tie, the host's":            {"ph", "ab", soon, &Verdict{Differing: []int{0}, Tied: true}},
		"a player is waited for":          {"ppppp", "aaab-", soon, nil},
		"but not for long":                {"ppppp", "aaab-", playerTime, &Verdict{Differing: []int{3}}},
		"nor if it is lagging":            {"ppppl", "aaab-", soon, &Verdict{Differing: []int{3}}},
		"the referee is waited for":       {"pppr", "aab-", refereeTime - soon, nil},
		"but not for ever":                {"pppr", "aab-", refereeTime, &Verdict{Differing: []int{2}}},
		"a tie-breaker is waited for":     {"ppl", "ab-", quorumTime - soon, nil},
		"until most outages would be out": {"ppl", "ab-", quorumTime, &Verdict{Differing: []int{1}, Tied: true}},
	} {
		_, _, got := judge(c.room, c.sums, c.age)
		require.Equal(t, c.want, got, name)
	}
}

func TestATieIsPassedOverIfAPlayerFromALaterSnapshotCanBreakTheNext(t *testing.T) {
	a, all, _ := judge("ppp", "ab-", time.Second)
	for i, sum := range []byte("abb") {
		a.Submit(all, i, batch(1, sum))
	}
	require.Equal(t, &Verdict{Tick: 1, Differing: []int{0}}, a.Judge(2, 0b111, all))
}

func TestALatecomerIsComparedWithWhatWasAgreed(t *testing.T) {
	for room, want := range map[string]*Verdict{
		"ppp": {Differing: []int{2}},
		"ps":  {Differing: []int{1}},
		"pp":  {Differing: []int{1}, Tied: true},
		"ppr": {Differing: []int{0, 1}},
	} {
		last := len(room) - 1
		a, all, verdict := judge(room, strings.Repeat("a", last)+"-", quorumTime)
		require.Nil(t, verdict)
		require.Nil(t, a.Submit(all, last, batch(0, 'a')))
		require.Equal(t, want, a.Submit(all, last, batch(0, 'b')), room)
	}
}

func TestARequestNeedsEveryPlayerButOneWhoHasLongLagged(t *testing.T) {
	all, _ := voters("ppls")
	count := func(now time.Duration, running bool) [2]int64 {
		agreed, recountAt := CountRequests(now, running, all)
		return [2]int64{int64(agreed), int64(recountAt)}
	}
	refused := [2]int64{0, int64(wire.Never)}
	all[0].Request = wire.VerbEnd
	require.Equal(t, refused, count(time.Hour, true))
	all[1].Request = wire.VerbPause
	require.Equal(t, refused, count(time.Hour, true))
	all[1].Request = wire.VerbEnd
	require.Equal(t, [2]int64{0, int64(requestPatience)}, count(time.Second, true))
	require.Equal(t, [2]int64{int64(wire.VerbEnd), int64(wire.Never)}, count(requestPatience, true))
	require.Equal(t, refused, count(time.Hour, false), "nobody lags outside a running match")
}

func snapshot(state byte) wire.Snapshot { return wire.Snapshot{Turn: 50, Data: []byte{state}} }

func chunk(state byte) wire.Chunk { return wire.Chunk{Turn: 50, Size: 1, Data: []byte{state}} }

// openRound has each voter vouch for a state, unless it is '-'.
func openRound(t *testing.T, room, states string) (*Round, []Voter) {
	all, _ := voters(room)
	r := NewRound(10*time.Second, 100)
	require.True(t, r.Open(0, 50, all))
	for i, state := range []byte(states) {
		if state != '-' {
			require.NoError(t, r.Vouch(all[i].Ballot, snapshot(state).Voucher()))
		}
	}
	return &r, all
}

func TestWhoIsAskedForASnapshot(t *testing.T) {
	for _, c := range []struct {
		room, states string
		atOnce, last int // when the vote opens, or else when it closes
	}{
		{"ppp", "aba", 2, 0},
		{"ppp", "aa-", 1, 0},
		{"ppp", "a--", Nobody, 0},
		{"pll", "a--", 0, 0},
		{"pp", "ab", Nobody, Nobody},
		{"pss", "-aa", Nobody, Nobody},
		{"ppr", "aab", 2, 0},
		{"ppr", "aa-", Nobody, 1},
	} {
		r, all := openRound(t, c.room, c.states)
		uploader, next := r.Advance(0, all)
		require.Equal(t, c.atOnce, uploader, "%+v", c)
		if uploader == Nobody {
			require.Equal(t, VouchTime, next)
			uploader, _ = r.Advance(next, all)
			require.Equal(t, c.last, uploader, "%+v", c)
		}
		require.Equal(t, uploader != Nobody, r.Active())
	}
}

func TestAFailedUploadPassesToTheNextBacker(t *testing.T) {
	r, all := openRound(t, "pppp", "aaaa")
	slow, deadline := r.Advance(0, all)
	liar, _ := r.Advance(deadline, all)
	upload := func(voter int, state byte) (*link.Parcel, error) {
		require.NoError(t, r.Receive(deadline, all[voter].Ballot, chunk(state)))
		return r.Check(deadline)
	}
	_, err := upload(liar, 'b')
	require.ErrorIs(t, err, ErrBadSnapshot)
	leaver, _ := r.Advance(deadline, all)
	r.Withdraw(all[leaver].Ballot)
	honest, _ := r.Advance(deadline, all)
	require.ElementsMatch(t, []int{0, 1, 2, 3}, []int{slow, liar, leaver, honest})

	got, err := upload(slow, 'a')
	require.NoError(t, err)
	require.Nil(t, got, "it is no longer the uploader")
	got, err = upload(honest, 'a')
	require.NoError(t, err)
	require.Equal(t, link.ParcelOf(snapshot('a')), *got)
	require.False(t, r.Active())
}

func TestALateFirstChunkDoesNotMakeOneLongStep(t *testing.T) {
	const chunks = 10 * chunksPerCheck
	state := wire.Snapshot{Turn: 50, Data: make([]byte, chunks*wire.ChunkBytes)}
	all, _ := voters("p")
	r := NewRound(time.Second, len(state.Data))
	r.Open(0, 50, all)
	require.NoError(t, r.Vouch(all[0].Ballot, state.Voucher()))
	r.Advance(0, all)
	for i := chunks - 1; i >= 0; i-- {
		require.False(t, r.Unchecked())
		require.NoError(t, r.Receive(0, all[0].Ballot, wire.Chunk{Turn: 50, Size: len(state.Data), Index: i, Data: state.Data[:wire.ChunkBytes]}))
	}
	for step := 1; step <= 10; step++ {
		got, err := r.Check(time.Duration(step) * time.Second)
		require.NoError(t, err)
		require.Equal(t, step == 10, got != nil)
		r.Advance(time.Duration(step)*time.Second, all)
	}
	require.Equal(t, 10*time.Second, r.Forecast(time.Minute), "as long as the last took")
}

func TestRoundsAreSpacedByDemandAndSize(t *testing.T) {
	r, all := openRound(t, "p", "-")
	require.ErrorIs(t, r.Vouch(all[0].Ballot, wire.Voucher{Turn: 50, Size: 101}), ErrBadSnapshot)
	require.False(t, r.Due(time.Hour, true), "one is open")
	r.Advance(VouchTime, all)
	firstDue := func(demanded bool) (at time.Duration) {
		for !r.Due(at, demanded) {
			at += time.Second
		}
		return at
	}
	require.Equal(t, [2]time.Duration{time.Second, 10 * time.Second}, [2]time.Duration{firstDue(true), firstDue(false)})
	r.Kept(0, 1<<20)
	require.Equal(t, [2]time.Duration{4 * time.Second, 64 * time.Second}, [2]time.Duration{firstDue(true), firstDue(false)})
	r.Abandon()
	require.Zero(t, firstDue(true))

	all[0].CanSerialize = false
	require.False(t, r.Open(0, 60, all))
}
