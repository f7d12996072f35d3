package locksteptest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/stepwire/stepwire/lockstep"
)

// An Explanation is what [Explain] makes of a desync. Print it.
type Explanation struct {
	Tick lockstep.Tick // the first after which the players' checksums differed

	// Fields lists the differences between the two sides' states before StateTick, which is
	// Tick+1 unless the game is large. Want is from the side that agrees with a replay, or
	// from the replay itself if there is only one side's state.
	Fields    []Difference
	StateTick lockstep.Tick

	// Fault is what [Check] finds on the match's own frames, or nil. It shows the cause if
	// that is a field which is never saved.
	Fault *FaultError

	findings string
}

func (e *Explanation) String() string {
	text := fmt.Sprintf("The players' states differ after tick %d. %s", e.Tick, e.findings)
	if e.Fault != nil {
		text += "\nThe game fails Check on these frames: " + e.Fault.Error()
	}
	return text
}

// Explain replays a report from Session.WriteDesyncReport, and names the fields that
// went wrong. It needs only Options.NewGame, and heeds Ignore. One player's report is
// usually enough, and the explanation says when to add another's of the same desync.
//
// The error is for a report that cannot be read, or that the game cannot load.
func Explain(opts Options, reports ...io.Reader) (*Explanation, error) {
	if opts.NewGame == nil {
		return nil, errors.New("locksteptest: Options.NewGame is required")
	}
	d, err := readDossier(reports)
	if err != nil {
		return nil, err
	}
	e := &Explanation{Tick: d.tick}
	if err := e.compare(opts, d); err != nil {
		return nil, err
	}
	if r := d.recording; r != nil {
		e.Fault, err = checker{Options: opts, course: r, start: r.start, end: r.end()}.check()
	}
	return e, err
}

// explained adds an explanation to a session's error, if that is a desync with a report.
func (o Options) explained(session *lockstep.Session, err error) error {
	var report bytes.Buffer
	if !errors.Is(err, lockstep.ErrDesync) || session.WriteDesyncReport(&report) != nil {
		return err
	}
	explanation, failure := Explain(o, &report)
	if failure != nil {
		return errors.Join(err, failure)
	}
	return fmt.Errorf("%w\n%v", err, explanation)
}

// compare finds the earliest two states of one tick that differ.
func (e *Explanation) compare(opts Options, d *dossier) error {
	for _, first := range d.exhibits {
		replayed, err := d.replayTo(opts, first.tick)
		if err != nil {
			return err
		}
		differs := func(x exhibit) bool { return x.tick == first.tick && !bytes.Equal(x.state, first.state) }
		if i := slices.IndexFunc(d.exhibits, differs); i >= 0 {
			return e.compareSides(opts, d, first, d.exhibits[i], replayed)
		}
		if replayed != nil && differs(*replayed) {
			return e.nameFields(opts, d, "A replay does not reach this player's state", *replayed, first)
		}
	}
	if len(d.exhibits) == 0 || d.exhibits[0].tick > d.tick+1 {
		e.findings = "The state after that tick was not kept, and no later one in the report shows a difference. " +
			"To keep every state of a large game, raise Config.DesyncMemory above 32 MiB, to ten seconds' worth of its changes."
		return nil
	}
	e.findings = "The report shows nothing wrong with " + d.exhibits[0].owner + ". Add the report of a player on the other side, " +
		"or, if the game has a Checksum of its own, look for a field that it sums and Save leaves out."
	return nil
}

func (e *Explanation) compareSides(opts Options, d *dossier, a, b exhibit, replayed *exhibit) error {
	if replayed == nil {
		return e.nameFields(opts, d, "The verdict came too late for a replay to show which side is wrong", a, b)
	}
	if bytes.Equal(replayed.state, b.state) {
		a, b = b, a
	}
	finding := "A replay agrees with neither side"
	if bytes.Equal(replayed.state, a.state) {
		finding = "A replay agrees with " + a.owner + ", and not with " + b.owner
	}
	return e.nameFields(opts, d, finding, a, b)
}

// nameFields loads each state into a new game, so that the two differ in nothing else.
func (e *Explanation) nameFields(opts Options, d *dossier, finding string, want, got exhibit) error {
	var games [2]*subject
	for i, x := range []exhibit{want, got} {
		var err error
		if games[i], err = opts.newSubjectAt(d.setup, lockstep.Restored{Tick: x.tick, State: x.state}); err != nil {
			return err
		}
	}
	e.StateTick = want.tick
	e.Fields = games[0].compare(games[1], opts.Ignore)
	e.findings = fmt.Sprintf("%s. After tick %d:", finding, want.tick-1) +
		listFields(e.Fields, "for "+want.owner, "for "+got.owner, want.state, got.state)
	return nil
}
