package lockstep

// Crashed is the [Notice] that the game's Step has panicked. Update does not recover: it
// gives this notice, and then the panic continues.
type Crashed struct {
	// Frames are those after the last one that OnConfirmed saw, and may hold predicted
	// inputs. Step panicked in the last of them. If it panicked while Config.ExtraRollback
	// was repeating a confirmed tick, Frames has only that tick.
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
