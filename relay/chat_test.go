package relay_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/udp/netsim"
)

func TestNothingThatOthersSendCostsAPlayerTheMatch(t *testing.T) {
	line, n := make([]byte, 200), 0
	floods := map[string]struct {
		seats, spectators int
		send              func(p *player)
	}{
		"spectators' chat": {2, 64, func(p *player) { _ = p.session.Say(lockstep.Seats(0), line) }},
		"players' chat":    {16, 0, func(p *player) { _ = p.session.Say(lockstep.Seats(0), line) }},
		"players' values": {16, 0, func(p *player) {
			n++
			_ = p.session.Publish(p.status.Seat, "k", fmt.Sprint(n, strings.Repeat("v", 200)))
		}},
		"a host's lock": {3, 0, func(p *player) { _ = p.session.SetLocked(p.status.Tick%2 == 0) }},
	}
	for name, flood := range floods {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			url := w.relay(relay.Options{}).url()
			rules := lockstep.Rules{Seats: flood.seats, InputSize: 2, TickRate: 20}
			senders := []*player{w.join(url, relay.JoinOptions{Room: "friday", Rules: rules, Seats: []int{1}, Host: true})}
			victim := w.join(url, relay.JoinOptions{Room: "friday"})
			victim.host.SetProfile(netsim.MustProfile("delay=20ms,rate=256kbit"))
			for i := range flood.seats - 2 + flood.spectators {
				senders = append(senders, w.connect(url, relay.JoinOptions{Room: "friday", Spectate: i >= flood.seats-2}))
			}
			w.playOn(10*time.Second, victim, senders[0])
			friend := senders[0]
			if flood.spectators > 0 {
				senders = senders[1:]
			}
			for _, p := range senders {
				p.period = rules.TickDuration()
				p.updated = func() { flood.send(p) }
			}
			w.Run(8 * time.Second)
			if flood.spectators > 0 {
				require.NoError(t, friend.session.Say(0, []byte("gg")))
				w.Run(500 * time.Millisecond)
				assert.Contains(t, victim.notices, lockstep.Message{From: 1, Data: []byte("gg")})
			}
			require.NoError(t, victim.err)
			t.Logf("%+v, %d notices", victim.status.Stats, len(victim.notices))
			assert.Zero(t, victim.status.StalledTicks+victim.status.Forced)
		})
	}
}

func TestAFloodStallsAPlayerOnAThinLinkOnlyBriefly(t *testing.T) {
	say := func(size int) func(*player) {
		return func(p *player) { _ = p.session.Say(lockstep.Seats(0), make([]byte, size)) }
	}
	for name, send := range map[string]func(*player){
		"short lines": say(20), "lines": say(150), "long lines": say(1000),
		"a host's lock": func(p *player) { _ = p.session.SetLocked(p.status.Tick%2 == 0) },
	} {
		for _, profile := range []string{"narrow", "delay=50ms,rate=80kbit"} {
			t.Run(name+" on "+profile, func(t *testing.T) {
				w := newWorld(t, 1)
				url := w.relay(relay.Options{}).url()
				rules := lockstep.Rules{Seats: 4, InputSize: 2, TickRate: 20}
				friday := relay.JoinOptions{Room: "friday"}
				host := w.join(url, relay.JoinOptions{Room: "friday", Rules: rules, Seats: []int{1}, Host: true})
				victim := w.join(url, friday)
				victim.host.SetProfile(netsim.MustProfile(profile))
				senders := []*player{host, w.join(url, friday), w.join(url, friday)}
				w.Run(12 * time.Second)
				for _, p := range senders {
					p.updated = func() { send(p) }
				}
				stalledIn := func(d time.Duration) time.Duration {
					before := victim.status.StalledTicks
					w.Run(d)
					require.NoError(t, victim.err)
					return time.Duration(victim.status.StalledTicks-before) * rules.TickDuration()
				}
				assert.Less(t, stalledIn(10*time.Second), 1500*time.Millisecond, "while the link's limit is being found")
				assert.Less(t, stalledIn(10*time.Second), 400*time.Millisecond)
			})
		}
	}
}
