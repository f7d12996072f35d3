package locksteptest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/evidence"
)

type report = evidence.Report[lockstep.Setup, lockstep.Frame]

// A dossier is what the reports of one desync hold together.
type dossier struct {
	setup     lockstep.Setup
	tick      lockstep.Tick
	exhibits  []exhibit  // by tick
	recording *recording // nil if no report reaches back to the desync
}

// An exhibit is somebody's state before a tick.
type exhibit struct {
	owner string
	tick  lockstep.Tick
	state []byte
}

func readDossier(files []io.Reader) (*dossier, error) {
	if len(files) == 0 {
		return nil, errors.New("locksteptest: Explain needs a report")
	}
	d := new(dossier)
	var hearsay []exhibit
	for i, file := range files {
		var r report
		if err := cmp.Or(r.Read(file), validate(&r)); err != nil {
			return nil, fmt.Errorf("locksteptest: report %d: %w", i+1, err)
		}
		if i == 0 {
			d.setup, d.tick = r.Setup, lockstep.Tick(r.Tick)
		}
		if r.Setup.Seed != d.setup.Seed || r.Setup.Match != d.setup.Match || lockstep.Tick(r.Tick) != d.tick {
			return nil, fmt.Errorf("locksteptest: reports 1 and %d are of different desyncs; explain each alone", i+1)
		}
		d.exhibits = appendExhibits(d.exhibits, nameOf(lockstep.SeatSet(r.Seats)), r.Ours)
		hearsay = appendExhibits(hearsay, otherSide(&r), r.Theirs)
		if r.Start != nil && (d.recording == nil || r.Frames[len(r.Frames)-1].Frame.Tick >= d.recording.end()) {
			d.recording = &recording{match: r.Setup, start: lockstep.Restored{Tick: lockstep.Tick(r.Start.Tick), State: r.Start.Data}, frames: r.Frames}
		}
	}
	d.exhibits = append(d.exhibits, hearsay...)
	slices.SortStableFunc(d.exhibits, func(a, b exhibit) int { return cmp.Compare(a.tick, b.tick) })
	return d, nil
}

func appendExhibits(dst []exhibit, owner string, states []evidence.State) []exhibit {
	for _, s := range states {
		dst = append(dst, exhibit{owner, lockstep.Tick(s.Tick), s.Data})
	}
	return dst
}

func nameOf(seats lockstep.SeatSet) string {
	for first := range seats.All() {
		return fmt.Sprint("seat ", first)
	}
	return "the spectator"
}

func otherSide(r *report) string {
	if others := r.Setup.Seats &^ lockstep.SeatSet(r.Seats); r.Setup.Rules.Seats == 2 && r.Seats != 0 && others != 0 {
		return nameOf(others)
	}
	return "the other side"
}

// validate refuses what no session would give a game, since a report comes from a player.
func validate(r *report) error {
	rules := r.Setup.Rules
	if err := rules.Validate(); err != nil {
		return err
	}
	sound := len(r.Setup.Choices) == rules.Seats && r.Setup.Seats>>rules.Seats == 0 &&
		!slices.ContainsFunc(slices.Concat(r.Ours, r.Theirs), func(s evidence.State) bool { return s.Tick <= max(r.Tick, 0) })
	if r.Start != nil {
		sound = sound && r.Start.Tick >= 0 && r.Start.Tick <= r.Tick && len(r.Frames) > 0
		for i, f := range r.Frames {
			sound = sound && f.Frame.Tick == lockstep.Tick(r.Start.Tick)+lockstep.Tick(i) && fits(&f.Frame, rules)
		}
	}
	if !sound {
		return errors.New("its frames or states do not fit its match")
	}
	r.Setup.Rules = rules.WithDefaults()
	return nil
}

func fits(f *lockstep.Frame, rules lockstep.Rules) bool {
	badInput := func(in lockstep.Input) bool { return len(in.Data) != rules.InputSize || in.Status > lockstep.Forced }
	badCommand := func(c lockstep.Command) bool { return c.Seat < 0 || c.Seat >= rules.Seats }
	return len(f.Inputs) == rules.Seats && !slices.ContainsFunc(f.Inputs, badInput) && !slices.ContainsFunc(f.Commands, badCommand)
}

// replayTo returns the state before tick of a copy that runs straight ahead, or nil if the
// frames do not lead there.
func (d *dossier) replayTo(opts Options, tick lockstep.Tick) (*exhibit, error) {
	r := d.recording
	if r == nil || tick > r.end() {
		return nil, nil
	}
	s, err := opts.newSubjectAt(d.setup, r.start)
	if err != nil {
		return nil, err
	}
	for at := r.start.Tick; at < tick; at++ {
		s.step(r.frame(at))
	}
	return &exhibit{"the replay", tick, s.state()}, nil
}

// A recording is the course that a report holds.
type recording struct {
	match  lockstep.Setup
	start  lockstep.Restored
	frames []evidence.ReportedFrame[lockstep.Frame]
}

func (r *recording) end() lockstep.Tick { return r.start.Tick + lockstep.Tick(len(r.frames)) }

func (r *recording) setup() lockstep.Setup { return r.match }

func (r *recording) frame(tick lockstep.Tick) *lockstep.Frame {
	return r.frames[tick-r.start.Tick].Frame.Clone()
}

// guess gives the seats that are there the inputs that they had at another time.
func (r *recording) guess(tick lockstep.Tick) *lockstep.Frame {
	const stride = 37 // long enough for players to have changed their inputs
	f := r.frame(min(tick, r.end()-1))
	other := r.frame(r.start.Tick + tick*stride%lockstep.Tick(len(r.frames)))
	for seat := range f.Inputs {
		if in := &f.Inputs[seat]; in.Status != lockstep.Absent {
			in.Data = other.Inputs[seat].Data
		}
	}
	return &lockstep.Frame{Tick: tick, Seed: f.Seed, Inputs: f.Inputs, Timing: lockstep.Timing{Predicted: true}}
}
