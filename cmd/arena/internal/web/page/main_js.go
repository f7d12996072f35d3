// Command page is the Go half of arena's web page. It runs the matches; the
// page's script draws them and supplies the keyboard.
package main

import (
	"encoding/json"
	"syscall/js"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/cmd/arena/internal/web/lab"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/webrtc"
)

type page struct {
	keys    keys
	stepped time.Time
	lab     *lab.Lab
	room    *player.Player // while in a room, in place of the lab
}

func main() {
	var p page
	api := js.Global().Get("Object").New()
	export(api, "setLab", p.setLab)
	export(api, "join", p.join)
	export(api, "leave", p.leave)
	export(api, "step", p.step)
	js.Global().Set("arena", api)
	p.playWhileHidden()
}

// playWhileHidden stands in for the frames that a hidden tab does not draw, since the others
// in its room still need its inputs. Package session keeps Go's timers running meanwhile.
func (p *page) playWhileHidden() {
	document := js.Global().Get("document")
	for range time.Tick(time.Second / 60) {
		if p.room != nil && document.Get("hidden").Bool() {
			_, _ = p.room.Update(time.Now()) // an error is final, so the next frame shows it
		}
	}
}

// export gives the script a function that takes JSON and returns JSON. It runs in
// the script's turn, so it must not wait for the browser.
func export[In any](api js.Value, name string, f func(In) ([]view, error)) {
	api.Set(name, js.FuncOf(func(_ js.Value, args []js.Value) any {
		var in In
		var out struct {
			Views []view `json:"views"`
			Error string `json:"error,omitempty"`
		}
		err := json.Unmarshal([]byte(args[0].String()), &in)
		if err == nil {
			out.Views, err = f(in)
		}
		if err != nil {
			out.Error = err.Error()
		}
		text, _ := json.Marshal(out) // it holds only finite numbers and text
		return string(text)
	}))
}

// keys are those held now.
type keys struct {
	Left, Right, Up, Down, Kick, Boost, Brake bool
	Bot                                       bool // play for the user
}

func (p *page) controls(w *game.World, _ lockstep.Tick, seat int) (pad game.Pad) {
	k := p.keys
	if k.Bot {
		return game.Bot(w, seat)
	}
	pad.Move.X = when[int8](k.Right, game.FullTilt) - when[int8](k.Left, game.FullTilt)
	pad.Move.Y = when[int8](k.Up, game.FullTilt) - when[int8](k.Down, game.FullTilt)
	pad.Buttons = when(k.Kick, game.Kick) | when(k.Boost, game.Boost) | when(k.Brake, game.Brake)
	return pad
}

func when[T int8 | game.Buttons](held bool, value T) T {
	if held {
		return value
	}
	return 0
}

func (p *page) setLab(s lab.Settings) (_ []view, err error) {
	if p.lab != nil {
		return nil, p.lab.Set(s)
	}
	if p.lab, err = lab.New(p.controls, s); err != nil {
		p.lab = nil
	}
	return nil, err
}

type roomForm struct {
	Invite, Room string
	Players      int
	Ticks        lockstep.Tick
	Direct       bool
}

func (p *page) join(form roomForm) (_ []view, err error) {
	p.room, err = player.Connect(form.Invite, player.Options{Controls: p.controls, Ticks: form.Ticks, Join: relay.JoinOptions{
		Room: form.Room, Rules: game.Rules(form.Players, lockstep.Deadline), Direct: form.Direct,
		Dial: session.DialOptions{Options: session.Options{Carriers: []session.Carrier{webrtc.New(webrtc.Options{})}}},
	}})
	return nil, err
}

func (p *page) leave(struct{}) ([]view, error) {
	if p.room != nil {
		go p.room.Close()
		p.room = nil
	}
	return nil, nil
}

type frame struct {
	Keys keys
	Lab  bool // which view is showing
}

func (p *page) step(f frame) ([]view, error) {
	now := time.Now()
	elapsed := now.Sub(p.stepped)
	p.keys, p.stepped = f.Keys, now
	switch {
	case f.Lab && p.lab != nil:
		err := p.lab.Step(elapsed)
		return viewsOf(now, p.lab.Players()...), err
	case !f.Lab && p.room != nil:
		_, err := p.room.Update(now)
		return viewsOf(now, p.room), err
	}
	return nil, nil
}
