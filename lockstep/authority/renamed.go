package authority

import "github.com/stepwire/stepwire/lockstep"

// Stepper is the old name of Pacer.
type Stepper = Pacer

// Idle is the old name of lockstep.Absent.
const Idle = lockstep.Absent

// ErrStalled is the old name of lockstep.ErrBacklog.
var ErrStalled = lockstep.ErrBacklog
