package catchup

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const confirmed = 1000

func following(f wire.Follow) *Member {
	m := NewMember()
	m.Follow(0, f, confirmed)
	return &m
}

func TestWhenAMemberGetsASnapshot(t *testing.T) {
	// Each need is for a snapshot of turn 900 or later, if the game can load one.
	needs := map[string]struct {
		make    func(canSerialize bool) *Member
		without Action
	}{
		"wants to jump": {func(can bool) *Member { return following(wire.Follow{Snapshot: 900, CanSerialize: can}) }, GoOnWithFrames},
		"has no state": {func(can bool) *Member {
			return following(wire.Follow{Snapshot: 900, Stateless: true, CanSerialize: can})
		}, DropStateless},
		"is overtaken": {func(can bool) *Member {
			m := following(wire.Follow{CanSerialize: can})
			m.Overtaken(0, 900)
			return m
		}, DropStateless},
		"is outvoted": {func(can bool) *Member {
			m := following(wire.Follow{Snapshot: 1, CanSerialize: can})
			m.Outvoted(0, 899)
			return m
		}, DropDesynced},
	}
	for name, need := range needs {
		t.Run(name, func(t *testing.T) {
			action := func(m *Member, now time.Duration, room Supply) Action {
				a, _ := m.Advance(now, room)
				return a
			}
			m := need.make(true)
			require.True(t, m.Demands(899))
			require.False(t, m.Demands(900))
			require.Equal(t, SendSnapshot, action(m, 0, Supply{Latest: 900}))
			require.False(t, m.Owed())

			require.Equal(t, need.without, action(need.make(false), 0, Supply{Latest: 900}))

			for _, excuse := range []Supply{{Paused: true}, {Uploading: 950}} {
				m = need.make(true)
				require.Equal(t, Wait, action(m, time.Hour, excuse))
				a, next := m.Advance(time.Hour+time.Second, Supply{Latest: 899})
				require.Equal(t, Wait, a)
				require.Equal(t, time.Hour+Patience, next)
				require.Equal(t, need.without, action(m, next, Supply{Latest: 899}))
			}
		})
	}
}

func TestAMemberIsOwedNothingThatItCannotUseOrTheRoomCannotMake(t *testing.T) {
	m := following(wire.Follow{})
	require.False(t, m.Owed())
	m.Outvoted(0, confirmed)
	require.False(t, m.Owed())
	require.False(t, following(wire.Follow{Snapshot: 1 << 30}).Demands(confirmed))
}

func TestOnlyLoadingTheSnapshotThatWasSentRepairsAMember(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*Member)
		from      wire.Turn
		want      State
	}{
		"it loads it":           {func(*Member) {}, 1010, Synced},
		"it does not":           {func(*Member) {}, 1009, Desynced},
		"it was told to halt":   {func(m *Member) { m.Halt(0) }, 1010, Desynced},
		"it needs another, too": {func(m *Member) { m.Overtaken(0, 1020) }, 1010, Desynced},
	} {
		m := following(wire.Follow{CanSerialize: true})
		m.Outvoted(0, confirmed)
		require.False(t, m.Follow(0, wire.Follow{From: 1010, CanSerialize: true}, 1030), "none has been sent")
		m.Advance(0, Supply{Latest: 1010})
		c.meanwhile(m)
		m.Follow(0, wire.Follow{From: c.from}, 1030)
		require.Equal(t, c.want, m.State(), name)
	}
}

func TestAStatelessMemberIsToldOfNoSnapshotOnlyIfStartingOverCanHelp(t *testing.T) {
	loading, synced, stateless := NewMember(), following(wire.Follow{}), following(wire.Follow{Stateless: true})
	require.Equal(t, []bool{true, false, true}, []bool{loading.Deciding(), synced.Deciding(), stateless.Deciding()})
	for room, want := range map[Supply]wire.Turn{{}: 0, {Paused: true}: 0, {LogStart: 5}: 5, {Uploading: 7}: 7, {Latest: 6, Uploading: 7}: 6} {
		require.Equal(t, want, stateless.Prospect(room), "%+v", room)
		require.Equal(t, room.Latest, loading.Prospect(room))
	}
}

func TestAJoinerHoldsOutForAFresherSnapshotOnlyWhileThatIsQuicker(t *testing.T) {
	stale := Supply{Latest: 100, Age: 64 * time.Second, Fresher: time.Second}
	slow := Supply{Latest: 100, Age: 64 * time.Second, Fresher: 5 * time.Second}
	for name, c := range map[string]struct {
		wanted      wire.Turn
		first, then Supply
		sentAt      time.Duration
	}{
		"a fresher one comes":       {wire.AnySnapshot, stale, Supply{Latest: 900, Age: time.Hour}, time.Second},
		"none comes":                {wire.AnySnapshot, stale, stale, 3 * time.Second},
		"the match is paused":       {wire.AnySnapshot, stale, Supply{Latest: 100, Paused: true}, time.Second},
		"the frames are quicker":    {wire.AnySnapshot, slow, slow, 0},
		"it has named the snapshot": {100, stale, stale, 0},
	} {
		m := following(wire.Follow{Snapshot: c.wanted, Stateless: true, CanSerialize: true})
		var now time.Duration
		for action, _ := m.Advance(0, c.first); action != SendSnapshot; action, _ = m.Advance(now, c.then) {
			require.True(t, m.Demands(100), name)
			now += time.Second
		}
		require.Equal(t, c.sentAt, now, name)
		require.Equal(t, c.then.Latest, m.Sent(), name)
	}
}

func TestAChaseJumpsOnceIfThatIsQuicker(t *testing.T) {
	for name, c := range map[string]struct {
		gain     float64
		download time.Duration
		jumps    int
	}{
		"costly steps":                   {1, 0, 1},
		"cheap steps":                    {40, 0, 0},
		"costly steps, and a slow fetch": {1, 3 * time.Second, 0},
		"no gain":                        {0, 0, 0},
	} {
		var chase Chase
		chase.Loaded(c.download)
		jumps := 0
		for now, behind := time.Duration(0), 10*time.Second; now < time.Minute && behind > 0; now += 100 * time.Millisecond {
			if chase.JumpIsQuicker(now, behind, true) {
				jumps++
				chase.Loaded(0)
			}
			behind -= time.Duration(c.gain * float64(100*time.Millisecond))
		}
		require.Equal(t, c.jumps, jumps, name)
	}
}

func TestAFeedMovesOnlyOnTurnsThatWereSent(t *testing.T) {
	f := NewFeed(0, 100)
	f.Sent(200)
	f.Acknowledge(time.Second, 5000)
	f.Acknowledge(2*time.Second, 150)
	from, to := f.Unsent(5000)
	require.Equal(t, [2]wire.Turn{200, 200 + wire.AheadTurns}, [2]wire.Turn{from, to})
	require.Equal(t, time.Second+stallTime, f.StallsAt())
}

func TestAClientPassesThroughItsStagesOnEachConnection(t *testing.T) {
	var c Client
	for range 2 {
		c.Welcome(100)
		require.False(t, c.Following() || c.Play(100))
		require.Equal(t, wire.Follow{From: 40}, c.Follow(0, 40))
		require.False(t, c.Play(99) || c.MaySendCommands() || c.Finish())
		require.True(t, c.Play(100))
		c.Follow(0, 100)
		require.False(t, c.Play(101), "only once")
		require.True(t, c.MaySendCommands() && c.Finish())
		require.False(t, c.Finish())
		c.Disconnect()
	}
}

func TestAClientWithoutAStateStartsOverOnlyAfterAFruitlessWait(t *testing.T) {
	var c Client
	c.Void(300)
	require.False(t, c.MustStartOver(time.Hour, wire.NoSnapshot), "it has yet to ask")
	c.Forked()
	require.Equal(t, wire.Follow{Snapshot: 1, Stateless: true}, c.Follow(time.Hour, 0))
	require.False(t, c.Play(0))
	require.True(t, c.Takes(false, true))

	late := time.Hour + startOverTime + 1
	require.False(t, c.MustStartOver(late-1, wire.NoSnapshot) || c.MustStartOver(late, 300))
	require.True(t, c.MustStartOver(late, wire.NoSnapshot))
	c.Receiving(late)
	require.False(t, c.MustStartOver(late, wire.NoSnapshot))
	c.Answered()
	require.Equal(t, wire.Follow{From: 300}, c.Follow(late, 300))
}

func TestAClientAsksToJumpOnceInAWhile(t *testing.T) {
	var c Client
	require.True(t, c.Takes(true, true), "an unasked snapshot means that the frames are gone")
	require.True(t, c.Jump(0, 500))
	require.False(t, c.Jump(Patience, 600))
	require.True(t, c.Jump(Patience+1, 700))
	require.Equal(t, wire.Follow{From: 10, Snapshot: 700}, c.Follow(0, 10))
	require.True(t, c.Takes(true, false))
	require.False(t, c.Takes(false, false) || c.Takes(true, true))
}
