package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/link"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/udp/netsim"
)

// linkFlags belong to every benchmark that runs over impaired links.
type linkFlags struct {
	Link     []netsim.Profile `sep:"none" placeholder:"PROFILE" help:"A link: clean, loss5, loss20, outage, narrow, wander, a list such as delay=80ms,loss=3%, delays=FILE,loss=10%, or trace=PREFIX,delay=20ms. May be repeated. Default: the named ones."`
	Duration time.Duration    `placeholder:"20s" help:"How long to measure for. Default: 20s (10s under headline, bulk and all), or the whole of a trace."`
	Warmup   time.Duration    `default:"3s" help:"How long to run before measuring."`
	Shaper   link.Shaper      `default:"auto" enum:"auto,netem,tun" help:"How to impair packets: netem, tun, or auto for netem where the kernel and the profile allow."`
	Parallel int              `placeholder:"CLIENTS" help:"The most clients to run at once, over all cells; those of kcp, kcp-fec and webrtc count twice, and of kcp-fec-max four times. Default: 15 for each core."`

	usual time.Duration // in place of usualDuration
}

// A core carries this many clients, with their server and link, and is still mostly idle.
const clientsPerCore = 15

const (
	usualDuration = 20 * time.Second
	longestRun    = time.Hour
)

func (f *linkFlags) validate() error {
	if f.Shaper == link.Netem {
		for _, profile := range f.profiles() {
			if err := link.CheckNetem(profile); err != nil {
				return err
			}
		}
	}
	return cmp.Or(
		within("--duration", cmp.Or(f.Duration, usualDuration), 100*time.Millisecond, longestRun),
		within("--warmup", f.Warmup, 0, longestRun),
		within("--parallel", f.Parallel, 0, 100_000),
	)
}

func (f *linkFlags) profiles() []netsim.Profile {
	profiles := f.Link
	if len(profiles) == 0 {
		for _, name := range netsim.ProfileNames() {
			profiles = append(profiles, netsim.MustProfile(name))
		}
	}
	return distinct(profiles)
}

func (f *linkFlags) plan(seed uint64) rig.Plan {
	return rig.Plan{
		Links: f.profiles(), Shaper: f.Shaper, Seed: seed, Warmup: f.Warmup, Duration: f.Duration,
		Usual: cmp.Or(f.usual, usualDuration), Parallel: cmp.Or(f.Parallel, clientsPerCore*runtime.GOMAXPROCS(0)),
	}
}

func within[T cmp.Ordered](flag string, value, lowest, highest T) error {
	if inRange := value >= lowest && value <= highest; !inRange { // NaN is not
		return fmt.Errorf("%s is %v, but must be from %v to %v", flag, value, lowest, highest)
	}
	return nil
}

func eachWithin(flag string, values []int, lowest, highest int) error {
	for _, value := range values {
		if err := within(flag, value, lowest, highest); err != nil {
			return err
		}
	}
	return nil
}

// oneOf checks that each of a flag's names is allowed.
func oneOf(flag string, names []transport.Name, allowed ...[]transport.Name) error {
	all := slices.Concat(allowed...)
	for _, name := range names {
		if !slices.Contains(all, name) {
			return fmt.Errorf("%s cannot be %q: choose from %s", flag, name, transport.Join(all))
		}
	}
	return nil
}

// knownTransports checks the names given to --transport.
func knownTransports(names []transport.Name) error {
	for _, name := range names {
		if _, err := transport.Named(name, transport.MaxMessage); err != nil {
			return fmt.Errorf("--transport: %w", err)
		}
	}
	return nil
}

// chosen returns a flag's values, or the defaults if it has none.
func chosen[T any](values []T, defaults ...[]T) []T {
	if len(values) == 0 {
		return slices.Concat(defaults...)
	}
	return distinct(values)
}

// distinct leaves out the values that are spelt like an earlier one.
func distinct[T any](values []T) []T {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(values), func(value T) bool {
		text := fmt.Sprint(value)
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}
