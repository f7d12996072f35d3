package lockstep_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/seeds"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// chaos is a match under seeded faults. The last seat belongs to a liar, which
// garbles what it sends and what it holds.
type chaos struct {
	*world
	rand   *rand.Rand
	liar   *player
	given  map[*player][]string // commands, of players whose every one must apply
	serial int
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

func newChaos(t *testing.T, seed uint64) *chaos {
	r := rand.New(rand.NewPCG(seed, 0))
	rules := padRules(2 + r.IntN(4))
	rules.TickRate, rules.Late, rules.WaitTimeout = pick(r, 20, 60, 60, 120), pick(r, lockstep.Deadline, lockstep.Deadline, lockstep.Wait), time.Second
	rules.InputScale, rules.InputOffset, rules.Desync = pick(r, 0, 0, 1, 2), r.IntN(6), lockstep.Repair
	link := pick(r, "clean", "loss5", "loss20", "outage", "wander", "delay=90ms,jitter=40ms,loss=10%,reorder=20%")
	c := &chaos{rand: r, given: map[*player][]string{}}
	c.world = newWorld(t, link, lockstep.SequencerConfig{Rules: rules, Seed: seed, SnapshotInterval: 3 * time.Second})
	for seat := range rules.Seats - 1 {
		c.given[c.seat(seat, c.config())] = nil
	}
	c.liar = c.seat(rules.Seats-1, lockstep.Config{})
	c.spectate()
	if r.IntN(2) == 0 {
		c.Every(200*ms, func() {
			if c.q != nil {
				c.store.write(c.q)
			}
		})
	}
	c.reach(20)
	return c
}

func (c *chaos) config() lockstep.Config {
	return pick(c.rand, lockstep.Config{}, lockstep.Config{Delay: lockstep.FixedDelay(0)}, lockstep.Config{NoPrediction: true},
		lockstep.Config{SaveConfirmedOnly: true}, lockstep.Config{ExtraRollback: 2, Delay: lockstep.AdaptiveDelay(0, 6)})
}

func (c *chaos) upTo(d time.Duration) time.Duration { return time.Duration(c.rand.Int64N(int64(d))) }

func (c *chaos) honest() []*player {
	return slices.DeleteFunc(slices.Clone(c.players), func(p *player) bool { return p == c.liar })
}

// play runs for d while the players give commands.
func (c *chaos) play(d time.Duration) {
	for end := c.Elapsed() + d; c.Elapsed() < end; c.Run(c.upTo(100 * ms)) {
		p := pick(c.rand, c.honest()...)
		c.serial++
		if order := fmt.Sprint(c.serial); p.Status().Seat >= 0 && p.Command(p.Status().Seat, []byte(order)) == nil {
			if _, tracked := c.given[p]; tracked {
				c.given[p] = append(c.given[p], order)
			}
		}
	}
}

func (c *chaos) garble(_ uint8, msg []byte) []byte {
	if c.rand.IntN(20) == 0 {
		msg[c.rand.IntN(len(msg))] ^= 1 << c.rand.IntN(8)
	}
	return msg
}

// drift makes a player's clock gain that share of the time from now on.
func (c *chaos) drift(p *player, share float64) {
	last := c.Elapsed()
	p.afterUpdate = func(lockstep.Status) {
		p.skew += time.Duration(share * float64(c.Elapsed()-last))
		last = c.Elapsed()
	}
}

// forge spoils the seal of one of the newest records.
func (c *chaos) forge(_ wire.Turn, records []wire.Sealed) []wire.Sealed {
	sealed := records[len(records)-1-c.rand.IntN(min(len(records), 30))]
	sealed[len(sealed)-1-c.rand.IntN(wire.ShortSeal)]++
	return records
}

func (c *chaos) fault() {
	// The first player is never killed, so that somebody always has the match.
	switch p := pick(c.rand, c.honest()...); c.rand.IntN(11) {
	case 0:
		conn := p.conn
		conn.up.Dark, conn.down.Dark = c.rand.IntN(3) > 0, c.rand.IntN(3) > 0
		c.AfterFunc(c.upTo(4*time.Second), func() { conn.up.Dark, conn.down.Dark = false, false })
	case 1:
		p.freeze(c.upTo(4 * time.Second))
	case 2:
		p.connect()
	case 3:
		if p != c.players[0] {
			p.kill()
			delete(c.given, p)
			c.join(p.attachment, c.config())
		}
	case 4:
		c.pauseRelay(c.upTo(2 * time.Second))
	case 5:
		c.order(wire.VerbPause)
		c.play(c.upTo(time.Second))
	case 6:
		c.liar.conn.up.tamper = c.garble
	case 7:
		c.drift(p, 0.01*(2*c.rand.Float64()-1))
	default:
		c.crashAndReturn()
	}
	c.order(wire.VerbResume)
}

// crashAndReturn checks the promise: no frame changes that is held by a player
// who returns within the rebuild window.
func (c *chaos) crashAndReturn() {
	epoch := wire.Epoch(c.cfg.Epoch)
	c.crash()
	c.play(c.upTo(time.Second))
	c.restart(c.store.data)

	forging := c.rand.IntN(2) == 0
	var held []map[wire.Turn]wire.Sealed
	var late []*player
	for _, i := range c.rand.Perm(len(c.players)) {
		p := c.players[i]
		if p != c.players[0] && c.rand.IntN(4) == 0 {
			late = append(late, p)
			continue
		}
		// One who missed the last epoch was late for that, and may hold what it lost.
		if p != c.liar && p.Status().Seats != 0 && p.welcomedIn == epoch {
			held = append(held, p.holdings())
		}
		if p.err == nil {
			p.freeze(0)
		}
		p.connect()
		if p == c.liar && forging {
			p.conn.up.tamper = c.rewriteHeld(c.forge)
		}
		c.Run(c.upTo(150 * ms))
	}
	c.until("the room is rebuilt", 4*time.Second, func() bool { return !c.q.Status().Rebuilding })
	for _, records := range held {
		c.requireKept(records)
	}
	c.until("the first player is back", 4*time.Second, func() bool { return c.players[0].welcomedIn == wire.Epoch(c.cfg.Epoch) })
	c.play(c.upTo(2 * time.Second))
	for _, p := range late {
		delete(c.given, p)
		p.connect()
	}
}

func TestSeededFaultsNeverBreakAgreement(t *testing.T) {
	for seed := range seeds.Count(t, 16) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := newChaos(t, seed)
			for range 12 {
				c.fault()
				c.play(c.upTo(2 * time.Second))
			}
			for range 8 {
				c.order(wire.VerbResume)
				c.Run(time.Second)
			}

			c.agree(c.honest()...)
			first := c.players[0]
			for _, p := range c.honest() {
				if seat := p.Status().Seat; seat >= 0 {
					require.True(t, c.q.Status().Present.Has(seat), "seat %d plays again", seat)
				}
			}
			if first.Status().Jumps == 0 {
				for p, given := range c.given {
					require.Equal(t, given, first.commands(p.Status().Seat))
				}
			}
		})
	}
}

func TestOneSeedGivesOneRun(t *testing.T) {
	run := func() (lockstep.SequencerStatus, lockstep.Status) {
		c := newChaos(t, 3)
		for range 8 {
			c.fault()
			c.play(time.Second)
		}
		return c.q.Status(), c.players[0].Status()
	}
	room1, player1 := run()
	room2, player2 := run()
	require.Equal(t, room1, room2)
	require.Equal(t, player1, player2)
}
