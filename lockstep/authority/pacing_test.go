package authority_test

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/authority/internal/pipe"
	"github.com/stepwire/stepwire/udp/netsim"
)

// A paced game is an online one in which both sides run from a Pacer, and can hitch.
type paced struct {
	*online
	hostWakes, clientWakes time.Duration
	hostSkips, clientSkips []authority.InputNumber
	clamped                int // inputs whose moment was too old

	drawn  authority.Moment // in the client's last frame
	behind float64          // ticks from there to the host's clock
	back   authority.Moment // the most that drawn time has run backwards
}

type pacing struct {
	link     string
	drift    float64
	tickRate int
	frames   int  // that the client draws in a second; zero means 144
	catchUp  int  // the host's MaxCatchUp
	unpaced  bool // the client is not given its pacer
}

func (c pacing) String() string {
	return fmt.Sprint(c.link, " ", c.drift, " ", c.tickRate, " ", c.frames)
}

func goPaced(t *testing.T, seed uint64, c pacing) *paced {
	p := &paced{online: &online{Network: netsim.New(seed), t: t}}
	p.connect(c.link)
	p.phone.SetDrift(c.drift)
	host := must(authority.NewHost(authority.HostConfig{
		InputSize: 1,
		OnSkip: func(_ *authority.Seat, number authority.InputNumber, _ []byte) {
			p.hostSkips = append(p.hostSkips, number)
		},
	}))
	p.seat = host.Join(p.hostConn, p.truth.Save)
	hostPacer, pacer := &authority.Pacer{TickRate: c.tickRate, MaxCatchUp: c.catchUp}, &authority.Pacer{TickRate: c.tickRate}
	playout := authority.Playout{TickRate: c.tickRate}
	config := authority.ClientConfig{
		InputSize: 1,
		OnState:   func(tick lockstep.Tick, _ []byte) { playout.Observe(p.phone.Now(), tick) },
		OnSkip:    func(number authority.InputNumber) { p.clientSkips = append(p.clientSkips, number) },
	}
	if !c.unpaced {
		config.Pacer = pacer
	}
	p.client = must(authority.NewClient(p.conn, &p.predicted, config))

	var history authority.History[lockstep.Tick]
	seen := map[authority.InputNumber]authority.Moment{}
	p.Every(2*time.Millisecond, func() {
		if p.Elapsed() < p.hostWakes {
			return
		}
		p.poll(p.hostConn, []pipe.Receiver{p.seat})
		for range hostPacer.Advance(p.Now()) {
			input, status := p.seat.Next()
			if status != lockstep.Absent {
				p.truth.Step(input, false)
			}
			if then, _ := history.Rewind(seen[p.seat.LastInput()]); status == lockstep.Present && then.Clamped {
				p.clamped++
			}
			history.Record(p.tick, func(*lockstep.Tick) {})
			require.NoError(t, host.Publish(p.tick))
			p.tick++
		}
		p.hostConn.Flush()
	})
	p.Run(time.Duration(p.Rand().Int64N(int64(period))))
	p.Every(time.Second/time.Duration(cmp.Or(c.frames, 144)), func() {
		if p.Elapsed() < p.clientWakes {
			return
		}
		p.poll(p.conn, []pipe.Receiver{p.client})
		p.draw(playout.Moment(p.phone.Now()), hostPacer.Fraction())
		for range pacer.Advance(p.phone.Now()) {
			seen[p.client.NextInput()] = p.drawn
			if err := p.client.Step([]byte{byte(p.Rand().Uint32())}); err != nil {
				require.ErrorIs(t, err, lockstep.ErrBacklog)
			}
		}
		p.conn.Flush()
	})
	p.Run(8 * time.Second)
	p.clamped = 0
	return p
}

func (p *paced) draw(moment authority.Moment, hostFraction float64) {
	if p.drawn > 0 {
		p.back = max(p.back, p.drawn-moment)
	}
	p.drawn = moment
	p.behind = float64(p.tick) + hostFraction - float64(moment)/float64(authority.MomentOf(1))
}

// depth returns the mean and the greatest of the inputs left in the inbox after each step for a while.
func (p *paced) depth(d time.Duration) (mean float64, most int) {
	end, steps := p.Elapsed()+d, 0.0
	for ; p.Elapsed() < end; steps++ {
		tick := p.tick
		require.True(p.t, p.RunUntil(time.Second, func() bool { return p.tick > tick }))
		mean += float64(p.seat.Stats().Waiting)
		most = max(most, p.seat.Stats().Waiting)
	}
	return mean / steps, most
}

func (p *paced) gap(d time.Duration, faults netsim.Faults) {
	p.phone.SetFaults(faults)
	p.Run(d)
	p.phone.SetFaults(netsim.Faults{})
}

func eachPacing(t *testing.T, cases []pacing, test func(t *testing.T, p *paced)) {
	for _, c := range cases {
		t.Run(c.String(), func(t *testing.T) {
			eachSeed(t, func(t *testing.T, seed uint64) { test(t, goPaced(t, seed, c)) })
		})
	}
}

func TestACleanLinkGetsADepthOfAtMostTwo(t *testing.T) {
	eachPacing(t, []pacing{
		{link: "clean"}, {link: "clean", drift: 0.01}, {link: "clean", drift: -0.01},
		{link: "delay=150ms"}, {link: "clean", tickRate: 30}, {link: "clean", tickRate: 128},
	}, func(t *testing.T, p *paced) {
		_, most := p.depth(20 * time.Second)
		assert.LessOrEqual(t, most, 2)
		assert.Zero(t, p.client.Stats().Corrections)
		assert.Equal(t, 1, p.client.Stats().TargetDepth)
	})
}

func TestALossyLinkGetsTheDepthThatItNeeds(t *testing.T) {
	eachPacing(t, []pacing{
		{link: "loss5"}, {link: "loss5,delay=150ms", drift: 0.01}, {link: "wander", drift: -0.01}, {link: "loss20"},
	}, func(t *testing.T, p *paced) {
		mean, _ := p.depth(time.Minute)
		t.Logf("depth %.1f, %+v %+v", mean, p.client.Stats(), p.seat.Stats())
		assert.Less(t, mean, 7.0)
		assert.LessOrEqual(t, p.client.Stats().Corrections, uint64(3))
		assert.Zero(t, p.seat.Stats().Skipped)
		assert.Zero(t, p.clamped)
	})
}

func TestTheInboxIsBackAtItsDepthWithinTwoSecondsOfAHiccup(t *testing.T) {
	up := netsim.Faults{BlockUDP: netsim.Up, BlockTCP: netsim.Up}
	hiccups := []struct {
		name  string
		cause func(p *paced)
	}{
		{"100 ms up", func(p *paced) { p.gap(100*time.Millisecond, up) }},
		{"217 ms up", func(p *paced) { p.gap(217*time.Millisecond, up) }},
		{"host for 1 s", func(p *paced) { p.hostWakes = p.Elapsed() + time.Second; p.Run(time.Second) }},
		{"600 ms", func(p *paced) { p.gap(600*time.Millisecond, netsim.Blackout()) }},
		{"client for 300 ms", func(p *paced) { p.clientWakes = p.Elapsed() + 300*time.Millisecond; p.Run(300 * time.Millisecond) }},
		{"3 s", func(p *paced) { p.gap(3*time.Second, netsim.Blackout()) }},
	}
	eachPacing(t, []pacing{
		{link: "clean"}, {link: "delay=100ms"}, {link: "loss5,delay=150ms", drift: 0.005}, {link: "delay=100ms", unpaced: true},
	}, func(t *testing.T, p *paced) {
		for _, hiccup := range hiccups {
			before, _ := p.depth(4 * time.Second)
			hiccup.cause(p)
			p.Run(2 * time.Second)
			p.clamped = 0
			after, _ := p.depth(time.Second / 2)
			assert.InDelta(t, before, after, 2, hiccup.name)
			const unpacedDepth = 5
			assert.InDelta(t, cmp.Or(p.client.Stats().TargetDepth, unpacedDepth), after, 2, hiccup.name)
			assert.Zero(t, p.clamped, hiccup.name)
		}
		assert.Len(t, p.hostSkips, int(p.seat.Stats().Skipped))
		assert.NotEmpty(t, p.clientSkips)
		assert.ElementsMatch(t, p.hostSkips, p.clientSkips)
	})
}

func TestAHostsHitchCostsNoCorrectionAndNoInput(t *testing.T) {
	eachPacing(t, []pacing{
		{link: "clean"}, {link: "loss5"}, {link: "delay=150ms"}, {link: "clean", unpaced: true},
	}, func(t *testing.T, p *paced) {
		p.hostWakes = p.Elapsed() + 200*time.Millisecond
		p.Run(5 * time.Second)
		assert.Zero(t, p.client.Stats().Corrections)
		assert.Zero(t, p.seat.Stats().Skipped)
		assert.Zero(t, p.clamped)
	})
}

func TestPacingGoesOnAfterARestart(t *testing.T) {
	eachPacing(t, []pacing{{link: "clean", drift: 0.02}}, func(t *testing.T, p *paced) {
		p.seat.Restart()
		p.Run(2 * time.Second)
		_, most := p.depth(10 * time.Second)
		assert.LessOrEqual(t, most, 2)
		assert.Zero(t, p.client.Stats().Corrections)
	})
}
