// Command page is the Go half of arena's web page. It runs the matches; the
// page's script draws them and supplies the controls.
package main

import (
	"syscall/js"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/web/lab"
	"github.com/stepwire/stepwire/cmd/arena/internal/web/visit"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/webrtc"
)

type page struct {
	api      js.Value // globalThis.arena
	controls controls

	lab        *lab.Lab // nil until it is first shown
	labStepped time.Time
	room       *visit.Visit // nil outside a room
}

func main() {
	p := page{api: js.Global().Get("Object").New()}
	export(p.api, "setLab", p.setLab)
	export(p.api, "stepLab", p.stepLab)
	export(p.api, "join", p.join)
	export(p.api, "stepRoom", p.stepRoom)
	export(p.api, "start", p.start)
	export(p.api, "leave", p.leave)
	js.Global().Set("arena", p.api)
	p.playWhileHidden()
}

// playWhileHidden stands in for the frames that a hidden tab does not draw, since the others
// in its room still need its inputs. Package session keeps Go's timers running meanwhile.
func (p *page) playWhileHidden() {
	document := js.Global().Get("document")
	for range time.Tick(time.Second / 60) {
		if p.room != nil && document.Get("hidden").Bool() {
			p.controls.held = held{Bot: p.controls.held.Bot} // the user has let go
			_ = p.room.Update(time.Now())                    // an error is final, so the next frame shows it
		}
	}
}

func (p *page) setLab(s lab.Settings) (_ nothing, err error) {
	if p.lab != nil {
		return nothing{}, p.lab.Set(s)
	}
	p.lab, err = lab.New(p.controls.pad, s)
	return nothing{}, err
}

func (p *page) stepLab(h held) ([]view, error) {
	now := time.Now()
	p.controls.held = h
	if err := p.lab.Step(now.Sub(p.labStepped)); err != nil {
		p.lab = nil // so that it starts afresh when it is next shown
		return nil, err
	}
	p.labStepped = now
	var views []view
	for _, player := range p.lab.Players() {
		views = append(views, viewOf(now, player))
	}
	return views, nil
}

func (p *page) join(request visit.Request) (_ nothing, err error) {
	p.room, err = visit.Begin(request, visit.Options{
		Controls: p.controls.pad,
		Dial:     session.DialOptions{Options: session.Options{Carriers: []session.Carrier{webrtc.New(webrtc.Options{})}}},
		Save:     func(again visit.Request) { p.api.Call("onSave", toJSON(again)) },
	})
	return nothing{}, err
}

type roomFrame struct {
	View view          `json:"view"`
	Room visit.Summary `json:"room"`
}

func (p *page) stepRoom(h held) (roomFrame, error) {
	now := time.Now()
	p.controls.held = h
	if err := p.room.Update(now); err != nil {
		return roomFrame{}, err
	}
	return roomFrame{viewOf(now, p.room.Player), p.room.Summary(now)}, nil
}

func (p *page) start(nothing) (nothing, error) {
	_ = p.room.Start() // if it has started meanwhile, that is no reason to leave
	return nothing{}, nil
}

func (p *page) leave(nothing) (nothing, error) {
	if p.room != nil {
		go p.room.Close() // it waits for the relay's answer
		p.room = nil
	}
	return nothing{}, nil
}
