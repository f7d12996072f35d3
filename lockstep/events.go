package lockstep

import "slices"

// An Event is something that a step wants shown or heard exactly once. Its
// fields mean whatever the game likes. Two runs of a tick emit the same event
// if the fields are equal.
type Event struct {
	Kind, Subject int
	Value         int64
}

// An EventState is how sure an event is.
type EventState uint8

const (
	// Predicted events will be reported again, as Confirmed or Cancelled.
	Predicted EventState = iota
	// Confirmed events happened for everybody.
	Confirmed
	// Cancelled events were predicted, and undone by a rollback.
	Cancelled
)

func (s EventState) String() string {
	return nameOf([]string{"predicted", "confirmed", "cancelled"}, s)
}

// An EventReport is news of an event, for Config.OnEvent.
type EventReport struct {
	Event
	Tick  Tick
	State EventState
	// First is set on the first report of the event: the time to play a sound.
	First bool
	// CatchUp is set if the tick is long past, so that a sound would be stale.
	CatchUp bool
}

// eventBook remembers the events of the ticks that are not confirmed yet.
type eventBook struct {
	report  func(EventReport)
	ticks   [][]Event // a ring
	scratch []Event
}

func (b *eventBook) at(tick Tick) *[]Event { return &b.ticks[tick%Tick(len(b.ticks))] }

// revise replaces the events of f's tick by those in f, and reports the change.
// If the run was final, it confirms them too.
func (b *eventBook) revise(f *Frame, final bool) {
	held := b.at(f.Tick)
	if len(*held) == 0 && len(f.Events) == 0 {
		return
	}
	state := Predicted
	if final {
		state = Confirmed
	}
	b.scratch = append(b.scratch[:0], *held...)
	for _, e := range f.Events {
		i := slices.Index(b.scratch, e)
		if i >= 0 {
			b.scratch = slices.Delete(b.scratch, i, i+1)
		}
		if i < 0 || final {
			b.report(EventReport{e, f.Tick, state, i < 0, f.Timing.CatchUp})
		}
	}
	for _, e := range b.scratch {
		b.report(EventReport{e, f.Tick, Cancelled, false, f.Timing.CatchUp})
	}
	*held = (*held)[:0]
	if !final {
		*held = append(*held, f.Events...)
	}
}

// settle gives the predicted events of tick their final state.
func (b *eventBook) settle(tick Tick, state EventState) {
	held := b.at(tick)
	for _, e := range *held {
		b.report(EventReport{Event: e, Tick: tick, State: state})
	}
	*held = (*held)[:0]
}
