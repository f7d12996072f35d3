package replay

import "github.com/stepwire/stepwire/lockstep"

// Player is the old name of Playback.
type Player = Playback

// NewPlayer is the old name of NewPlayback.
func NewPlayer(r *Reader, game lockstep.Stepper) *Playback { return NewPlayback(r, game) }
