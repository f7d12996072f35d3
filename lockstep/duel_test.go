package lockstep_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/seeds"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// depths plays a duel, and returns the mean depths of the players' rollbacks.
func depths(w *world, near, far *screen) (float64, float64) {
	w.watch(time.Second, 15*time.Second, near, far)
	w.agree()
	return near.depth(), far.depth()
}

func TestADuelsRollbacksAreEvenlyShared(t *testing.T) {
	for _, links := range [][2]string{{"delay=5ms", "delay=75ms"}, {"delay=0s", "delay=75ms,jitter=2ms"}, {goodLink, badLink}} {
		for seed := range seeds.Count(t, 4) {
			l := vsync([]float64{60, 59.94, 144, 60}[seed%4], 0)
			play := func(cfg lockstep.Config) (float64, float64) {
				w := duelWorld(t, seed)
				return depths(w, w.sit(0, links[0], l, cfg), w.sit(1, links[1], l, lockstep.Config{}))
			}
			near, far := play(lockstep.Config{})
			nearAlone, farAlone := play(lockstep.Config{NoFairDuel: true})

			where := fmt.Sprintf("%v, seed %d", links, seed)
			require.InDelta(t, near, far, 1, where)
			require.Greater(t, farAlone-nearAlone, 3.0, where)
			require.LessOrEqual(t, near+far, nearAlone+farAlone+0.3, where)
		}
	}
}

func TestTheShareFollowsALinkThatChanges(t *testing.T) {
	w := duelWorld(t, 1)
	a, b := w.sit(0, goodLink, vsync(59.94, ms), lockstep.Config{}), w.sit(1, goodLink, vsync(60, ms), lockstep.Config{})
	for _, far := range []*screen{a, b} {
		extra := func() time.Duration { return 40 * ms }
		a.conn.up.tamper, a.conn.down.tamper = nil, nil
		w.delay(&far.conn.up, extra)
		w.delay(&far.conn.down, extra)
		w.Run(20 * time.Second)
		first, second := depths(w, a, b)
		require.InDelta(t, first, second, 1)
	}
}

func TestWithADirectPathNeitherPlayerRollsBackFar(t *testing.T) {
	for seed := range seeds.Count(t, 4) {
		w := duelWorld(t, seed)
		direct := [2]*directPlayer{{extra: 10 * ms}, {extra: 10 * ms}}
		direct[0].peer, direct[1].peer = direct[1], direct[0]
		var screens []*screen
		for seat, link := range []string{"delay=5ms", "delay=75ms"} {
			w.useLink(link)
			p := w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(seat)}, new(mixer), lockstep.Config{}, func(p *player) lockstep.Transport {
				direct[seat].player = p
				return direct[seat]
			})
			screens = append(screens, w.show(p, vsync(60, ms)))
		}
		near, far := depths(w, screens[0], screens[1])
		require.LessOrEqual(t, max(near, far), 1.0, "seed %d", seed)
		require.Less(t, screens[0].last.Rollbacks+screens[1].last.Rollbacks, 100, "seed %d", seed)
	}
}

// rewriteStandings changes or drops the standings that a session sends.
func rewriteStandings(change func(*wire.Standing) (keep bool)) tamperer {
	return func(channel uint8, msg []byte) []byte {
		in := codec.NewReader(msg)
		label := wire.ParseLabel(&in)
		if channel != wire.ChannelInputs || wire.ParseTag(&in) != wire.TagStanding {
			return msg
		}
		standing := wire.ParseStanding(&in)
		if !change(&standing) {
			return nil
		}
		return standing.Append(label.Append(nil))
	}
}

func TestABadOrFakedConnectionCostsTheRivalAtMostFourTicks(t *testing.T) {
	for name, c := range map[string]struct {
		link string
		lie  func(*wire.Standing)
	}{
		"bad":           {"delay=140ms", func(*wire.Standing) {}},
		"faked":         {"delay=5ms", func(s *wire.Standing) { s.Lateness = time.Hour }},
		"a faked lead":  {"delay=5ms", func(s *wire.Standing) { s.Lateness, s.Lead = time.Hour, -time.Hour }},
		"a faked start": {"delay=5ms", func(s *wire.Standing) { s.Trip = time.Hour }},
	} {
		for seed := range seeds.Count(t, 2) {
			w := duelWorld(t, seed)
			a, b := w.sit(0, "delay=5ms", vsync(59.94, ms), lockstep.Config{}), w.sit(1, c.link, vsync(60, ms), lockstep.Config{})
			b.conn.up.tamper = rewriteStandings(func(s *wire.Standing) bool {
				c.lie(s)
				return true
			})
			w.Run(10 * time.Second)
			near, _ := depths(w, a, b)
			require.LessOrEqual(t, near, 4.0, "%s, seed %d", name, seed)
			require.Greater(t, a.last.Confirmed, lockstep.Tick(24*60))
			require.Zero(t, a.last.StalledTicks+a.last.Forced)
		}
	}
}

func TestNobodySharesInALargerRoomOrWithAnEarlierRelease(t *testing.T) {
	for name, seats := range map[string]int{"three players": 3, "an earlier release": 2} {
		w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(seats)})
		near, far := w.sit(0, "delay=5ms", vsync(60, 0), lockstep.Config{}), w.sit(1, "delay=75ms", vsync(60, 0), lockstep.Config{})
		if seats == 3 {
			w.sit(2, "delay=75ms", vsync(60, 0), lockstep.Config{})
		} else {
			far.conn.up.tamper = rewriteStandings(func(*wire.Standing) bool { return false })
		}
		nearDepth, farDepth := depths(w, near, far)
		require.LessOrEqual(t, nearDepth, 1.0, name)
		require.GreaterOrEqual(t, farDepth, 6.5, name)
	}
}

func TestNoStandingIsSentToAnEarlierRelay(t *testing.T) {
	w := duelWorld(t, 1)
	a := w.sit(0, goodLink, vsync(60, 0), lockstep.Config{})
	w.sit(1, goodLink, vsync(60, 0), lockstep.Config{})
	w.reach(60)
	a.tamper = rewriteStandings(func(*wire.Standing) bool {
		t.Fatal("a standing was sent")
		return false
	})
	w.paused = true // until the greeting can be changed
	a.connect()
	a.conn.down.tamper = asVersion1
	w.pauseRelay(0)
	w.agree()
}
