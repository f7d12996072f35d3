package lab

import (
	"fmt"
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

// A duel is a relay and two players, on a network of their own.
type duel struct {
	sim     *netsim.Network
	hosts   []*netsim.Host   // by seat
	players []*player.Player // by seat
}

// newDuel seats the given controls in seat 0, against a bot. They log in without loss, so that
// play begins at once. The delay is there already, since one that comes later looks like a
// queue at first.
func newDuel(controls player.Controls, path session.Path, redundancy ack.Redundancy, delay time.Duration) (*duel, error) {
	d := &duel{sim: netsim.New(1)}
	on := func(host *netsim.Host) session.Options {
		return session.Options{Network: simnet.On(host), Redundancy: redundancy}
	}
	server, err := relay.Listen(":7777", relay.Options{Listen: session.ListenOptions{Options: on(d.sim.NewHost("relay"))}})
	if err != nil {
		return nil, err
	}
	for seat, controls := range []player.Controls{controls, nil} {
		host := d.sim.NewHost(fmt.Sprint("seat", seat))
		host.SetProfile(netsim.Profile{Delay: delay})
		p, err := player.Connect(server.URL().String(), player.Options{Controls: controls, Join: relay.JoinOptions{
			Room: "lab", Rules: game.Rules(2, lockstep.Deadline), Seats: []int{seat},
			Dial: session.DialOptions{Options: on(host), Path: path},
		}})
		if err != nil {
			return nil, err
		}
		d.hosts = append(d.hosts, host)
		d.players = append(d.players, p)
	}
	d.sim.Run(8*delay + time.Millisecond) // a login takes four round trips
	return d, nil
}

func (d *duel) set(link netsim.Profile, delay lockstep.Delay) error {
	for seat, p := range d.players {
		d.hosts[seat].SetProfile(link)
		if err := p.SetDelay(delay); err != nil {
			return err
		}
	}
	return nil
}

func (d *duel) update(elapsed time.Duration) error {
	d.sim.Run(elapsed)
	for _, p := range d.players {
		if _, err := p.Update(d.sim.Now()); err != nil {
			return err
		}
	}
	return nil
}
