package lockstep

// Crashed is the [Notice] that the game's Step has panicked. It comes while the panic
// is on its way out of Update, which does not stop it.
type Crashed struct {
	// Frames follow the last that OnConfirmed saw, and may rest on guesses. Step
	// panicked in the last of them. If Config.ExtraRollback was repeating a
	// confirmed tick, that is the only one.
	Frames []*Frame
}

func (Crashed) notice() {}

// reportCrash is deferred around the game's steps. It does not recover, so a panic keeps
// its stack.
func (s *Session) reportCrash(m *match) {
	r := m.runner
	if !r.stepping {
		return
	}
	r.stepping = false
	fatal := r.frame.Clone()
	fatal.Events = nil
	var frames []*Frame
	for step := range m.sim.Unconfirmed() {
		if Tick(step.Tick) < fatal.Tick {
			r.frame.fill(r.base, step.Tick, step.Record, step.Before)
			r.frame.Timing.Predicted = true
			frames = append(frames, r.frame.Clone())
		}
	}
	s.cfg.notify(Crashed{Frames: append(frames, fatal)})
}
