package relay_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// In these seeds a relay without a store restarts while a quick match is loading, and one
// of its players never returns.
func TestARebuiltQuickMatchDoesNotAwaitTheDead(t *testing.T) {
	for _, seed := range []uint64{449, 561, 697} {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { simulate(t, seed) })
	}
}

// In this seed a player dies after it has heard that its quick match is loading.
func TestAQuickMatchDoesNotAwaitAPlayerWhoDiedLoading(t *testing.T) {
	simulate(t, 3597)
}

// In this seed both owners of a waiting room give out the same seat, the old one last.
func TestASeatThatTwoOwnersGaveOutCostsNobodyTheirQuickMatch(t *testing.T) {
	simulate(t, 4343)
}

// In these seeds a relay freezes or is cut off just after it has welcomed a code's creator.
func TestACreatorKeepsACodeThatItNeverConfirmed(t *testing.T) {
	for _, seed := range []uint64{2899, 2914, 4778, 9219} {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { simulate(t, seed) })
	}
}

// Visitors come to a simulation's relays through a game's menu, and live through the
// same faults: they ask for quick match, open rooms under codes, and read the list.
// They have a generator of their own, so the seed's other choices stand.
type visitors struct {
	s     *simulation
	rand  *rand.Rand
	rules lockstep.Rules
	all   []*visitor

	openedAs map[string]string          // each room's purpose, by its name
	playedIn map[string]map[string]bool // who has been in its match
	listed   map[string]bool            // the values of the rooms that asked to be listed
}

// A visitor tries again after a failure, as a person would.
type visitor struct {
	*player // nil between two tries
	crowd   *visitors
	host    *netsim.Host
	opts    relay.JoinOptions
	purpose string   // visitors share a room only if they share this
	invited *visitor // whose code it types, if it is a guest
	dead    bool
	matchIn string // the room in which its match was set up
}

// inviteVisitors returns nil for half of the seeds.
func (s *simulation) inviteVisitors(seed uint64) *visitors {
	r := rand.New(rand.NewPCG(seed, 1))
	if r.IntN(2) == 0 {
		return nil
	}
	vs := &visitors{
		s: s, rand: r, rules: lockstep.Rules{Seats: 2 + r.IntN(2), InputSize: 2, TickRate: 10},
		openedAs: map[string]string{"friday": "the simulation's own match"}, playedIn: map[string]map[string]bool{}, listed: map[string]bool{},
	}
	rush := vs.upTo(faultPeriod)
	for range 2 + r.IntN(6) {
		tag := []string{"", "", "", "forest"}[r.IntN(4)]
		v := vs.add("quick match "+tag, relay.JoinOptions{Mode: relay.QuickMatch, Rules: vs.rules, Tag: tag})
		arrives := []time.Duration{rush, vs.upTo(faultPeriod)}[r.IntN(2)]
		s.AfterFunc(arrives, v.start)
		if r.IntN(3) == 0 {
			s.AfterFunc(arrives+vs.upTo(2*time.Second), v.suffer)
		}
	}
	for i := range r.IntN(3) {
		purpose := fmt.Sprint("code ", i)
		opts := relay.JoinOptions{Mode: relay.Create, Rules: vs.rules}
		if r.IntN(2) == 0 {
			opts.Listed, opts.Tag, opts.Values = true, purpose, map[string]string{"purpose": purpose}
			vs.listed[purpose] = true
		}
		creator, guest := vs.add(purpose, opts), vs.add(purpose, relay.JoinOptions{Mode: relay.JoinOnly})
		guest.invited = creator
		s.AfterFunc(vs.upTo(faultPeriod), creator.start)
		s.AfterFunc(vs.upTo(faultPeriod), guest.start)
	}
	browser := s.host("browser")
	s.Every(time.Second, func() { vs.browse(browser) })
	return vs
}

func (vs *visitors) upTo(d time.Duration) time.Duration {
	return time.Duration(vs.rand.Int64N(int64(d)))
}

func (vs *visitors) anyURL() string { return vs.s.nodes[vs.rand.IntN(len(vs.s.nodes))].url() }

func (vs *visitors) add(purpose string, opts relay.JoinOptions) *visitor {
	v := &visitor{crowd: vs, host: vs.s.host("visitor"), opts: opts, purpose: purpose}
	v.opts.Dial.ResumeWindow = vs.s.resume
	v.host.SetProfile(netsim.MustProfile([]string{"clean", "loss5", "delay=120ms"}[vs.rand.IntN(3)]))
	vs.all = append(vs.all, v)
	return v
}

func (v *visitor) start() {
	s := v.crowd.s
	if v.invited != nil {
		if v.invited.player == nil || !v.invited.Joined() {
			s.AfterFunc(time.Second, v.start)
			return
		}
		v.opts.Room = strings.ToLower(v.invited.Room())
	}
	if v.dead {
		return
	}
	v.player = &player{w: s.world, host: v.host, sums: map[lockstep.Tick]uint64{}}
	v.dial(v.crowd.anyURL(), v.opts)
	require.NoError(s.t, v.err)
	sums := v.sums
	v.play(v.Client, lockstep.Config{Input: steer, OnConfirmed: func(f *lockstep.Frame, sum uint64) { sums[f.Tick] = sum }})
	v.period, v.updated = v.crowd.rules.TickDuration(), v.check
}

// suffer cuts the visitor off for a while, or ends its process for good.
func (v *visitor) suffer() {
	s := v.crowd.s
	if v.crowd.rand.IntN(3) == 0 {
		s.tell("%s dies", v.host.Name())
		v.dead, v.player = true, nil
		v.host.Crash()
		return
	}
	length := v.crowd.upTo(9 * time.Second)
	s.tell("%s is cut off for %v", v.host.Name(), length)
	s.faultsEnd = max(s.faultsEnd, s.Elapsed()+length)
	s.impair(v.host, netsim.Blackout(), length)
}

// check follows each update.
func (v *visitor) check() {
	vs, s, name := v.crowd, v.crowd.s, v.host.Name()
	if v.err != nil {
		s.tell("%s fails: %v", name, v.err)
		require.True(s.t, v.mayFail(), "%s failed: %v", name, v.err)
		v.player, v.matchIn = nil, ""
		s.AfterFunc(time.Second, v.start)
		return
	}
	room := v.Room()
	if room == "" {
		return
	}
	if _, known := vs.openedAs[room]; !known {
		s.tell("%s is the first in room %s on %s, for %s", name, room, v.Stats().Relay, v.purpose)
		vs.openedAs[room], vs.playedIn[room] = v.purpose, map[string]bool{}
	}
	require.Equal(s.t, vs.openedAs[room], v.purpose, "%s is among strangers in room %s", name, room)
	if v.status.Confirmed == 0 {
		return
	}
	require.Contains(s.t, []string{"", room}, v.matchIn, "%s was moved out of its match", name)
	v.matchIn = room
	vs.playedIn[room][name] = true
	require.LessOrEqual(s.t, len(vs.playedIn[room]), vs.rules.Seats, "a stranger has come into the match in room %s", room)
}

// mayFail holds that only a login can fail, and only for a cause that passes.
func (v *visitor) mayFail() bool {
	passing := []error{session.ErrUnreachable, session.ErrTimeout, session.ErrShutdown, relay.ErrStoreDown, relay.ErrDraining, proto.ErrRetry, proto.ErrRedirect}
	if v.invited != nil { // a relay that has restarted has yet to hear of the room, or of its free seats
		passing = append(passing, relay.ErrNoRoom, relay.ErrRoomFull, proto.ErrConnected)
	}
	return !v.Joined() && slices.ContainsFunc(passing, func(cause error) bool { return errors.Is(v.err, cause) })
}

// browse holds that no page ever shows a room that did not ask to be listed.
func (vs *visitors) browse(from *netsim.Host) {
	s := vs.s
	conn, err := askForPage(from, vs.anyURL(), relay.ListOptions{})
	require.NoError(s.t, err)
	s.AfterFunc(time.Second, func() {
		conn.Abort()
		rooms, _, _ := proto.ParsePage(conn.Err()) // the relay may be down
		for _, r := range rooms {
			require.True(s.t, vs.listed[r.Values["purpose"]], "room %s is on the list", r.Name)
		}
	})
}

// unsettled names a promise that has yet to be kept, now that the faults are over.
func (vs *visitors) unsettled() string {
	waitingIn := map[string]string{} // by purpose
	for _, v := range vs.all {
		switch {
		case v.dead:
			continue
		case v.player == nil || !v.Joined() || !v.Stats().Connected:
			return v.host.Name() + " is in no room"
		case v.invited != nil && (v.invited.player == nil || v.Room() != v.invited.Room()):
			return v.host.Name() + " is not with its friend"
		case v.status.Phase == lockstep.Running && v.status.Confirmed > 0:
			continue
		}
		if other, waiting := waitingIn[v.purpose]; waiting && other != v.Room() {
			return fmt.Sprintf("players wait apart, in rooms %s and %s", other, v.Room())
		}
		waitingIn[v.purpose] = v.Room()
		if !slices.ContainsFunc(v.session.Players(), func(seat lockstep.SeatInfo) bool { return !seat.Occupied }) {
			return v.host.Name() + " waits in a full room"
		}
	}
	return ""
}

// checkConvergence requires that everybody has found whom they could, that each match
// is one match, and that every relay lists just the rooms that asked for it.
func (vs *visitors) checkConvergence() {
	if vs == nil {
		return
	}
	s := vs.s
	for limit := s.Elapsed() + healLimit; vs.unsettled() != ""; s.Run(250 * time.Millisecond) {
		require.Less(s.t, s.Elapsed(), limit, vs.unsettled())
	}
	latest, listed := map[string]*visitor{}, map[string]bool{}
	for _, v := range vs.all {
		if v.dead {
			continue
		}
		if other := latest[v.Room()]; other != nil && v.status.Epoch == other.status.Epoch {
			tick := min(v.status.Confirmed, other.status.Confirmed) - 1
			if ours, theirs := v.sums[tick], other.sums[tick]; ours != 0 && theirs != 0 {
				require.Equal(s.t, ours, theirs, "the players in room %s disagree", v.Room())
			}
		}
		latest[v.Room()] = v
		if v.opts.Listed {
			listed[v.Room()] = true
		}
	}
	if len(listed) > 0 {
		vs.awaitList(slices.Sorted(maps.Keys(listed)))
	}
}

func (vs *visitors) awaitList(want []string) {
	s, from := vs.s, vs.s.host("browser")
	for limit := s.Elapsed() + healLimit; ; s.Run(time.Second) {
		rooms, _, err := s.page(from, vs.anyURL(), relay.ListOptions{})
		var got []string
		for _, r := range rooms {
			got = append(got, r.Name)
		}
		if slices.Equal(got, want) {
			return
		}
		require.Less(s.t, s.Elapsed(), limit, "the list has %v, not %v: %v", got, want, err)
	}
}
