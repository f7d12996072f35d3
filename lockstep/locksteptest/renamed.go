package locksteptest

import "github.com/stepwire/stepwire/udp/netsim"

// PlayOptions is now part of Options.
type PlayOptions struct{ Link netsim.Profile }
