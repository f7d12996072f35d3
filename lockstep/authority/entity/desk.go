package entity

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

var errNotAllowed = errors.New("the host takes no such requests")

// A desk is where one client's requests wait for their turn, and verdicts for a diff.
// Together they number at most maxRequests.
type desk struct {
	done     Request
	early    map[Request]request
	verdicts []verdict
}

type verdict struct {
	request Request
	spawned ID
	refusal error
}

func (v *Viewer[E]) receiveRequest(body codec.Reader) error {
	d := &v.desk
	q, ok := readRequest(body)
	answered := d.done - Request(len(d.verdicts))
	switch {
	case !ok:
		return fmt.Errorf("request: %w", errShape)
	case q.number > answered+maxRequests:
		return fmt.Errorf("request %d is more than %d past the last answered, %d", q.number, maxRequests, answered)
	case q.number <= d.done:
		return nil
	case q.number > d.done+1:
		if d.early == nil {
			d.early = make(map[Request]request)
		}
		q.data = slices.Clone(q.data)
		d.early[q.number] = q
		return nil
	}
	for ; ok && !v.closed; q, ok = d.early[d.done+1] {
		delete(d.early, q.number)
		spawned, refusal := v.decide(q)
		d.done++
		d.verdicts = append(d.verdicts, verdict{q.number, spawned, refusal})
	}
	return nil
}

func (v *Viewer[E]) decide(q request) (ID, error) {
	switch {
	case q.kind == actionRequest && v.config.Action != nil:
		return 0, v.config.Action(q.data)
	case q.kind == spawnRequest && (v.config.Spawn != nil || v.config.SpawnAs != nil):
		return v.spawnProposal(q)
	}
	return 0, errNotAllowed
}

func (v *Viewer[E]) spawnProposal(q request) (ID, error) {
	var e E
	w := v.world
	if err := w.coder.checkTemplate(q.template); err != nil {
		return 0, err
	}
	if err := w.coder.decode(&e, q.data, w.coder.all, w.coder.all); err != nil {
		return 0, err
	}
	id, err := v.spawnIfAllowed(q.template, &e)
	if s := w.find(id); s != nil {
		c := v.copyOf(s)
		c.proposed, c.request = id, q.number
	}
	return id, err
}

func (v *Viewer[E]) spawnIfAllowed(template Template, e *E) (ID, error) {
	w := v.world
	if v.config.Spawn != nil {
		if err := v.config.Spawn(template, e); err != nil {
			return 0, err
		}
		return w.Spawn(template, *e)
	}
	s, err := w.reserve(template)
	if err != nil {
		return 0, err
	}
	id := s.nextID()
	err = v.config.SpawnAs(id, template, e)
	if err == nil {
		_, err = w.fill(s, *e)
	}
	if err != nil {
		s.id = id // the game may have kept it, so no other entity gets it
		w.vacate(s)
		return 0, err
	}
	return id, nil
}

// sendVerdicts answers requests ahead of all other news, since a player is waiting.
func (v *Viewer[E]) sendVerdicts() {
	v.desk.verdicts = slices.DeleteFunc(v.desk.verdicts, func(d verdict) bool {
		if !v.out.open() {
			return false
		}
		switch s := v.world.find(d.spawned); {
		case d.refusal != nil:
			v.out.addRecord(&record{kind: refusalRecord, request: d.request, data: refusalText(d.refusal)})
		case s != nil && !s.broken && v.visible(s) != 0:
			v.sendWhole(s, v.copyOf(s))
		default:
			if s != nil {
				// Should the entity come into view, it is a stranger like any other.
				v.copyOf(s).proposed = 0
			}
			v.out.addRecord(&record{kind: consentRecord, request: d.request, id: d.spawned, reason: v.whyGone(d.spawned)})
		}
		return true
	})
}

func refusalText(err error) []byte {
	text := err.Error()
	return []byte(strings.ToValidUTF8(text[:min(len(text), maxRefusal)], ""))
}
