package netsim

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// ErrProfile is wrapped by every error about a profile or the files that it names.
var ErrProfile = errors.New("bad link profile")

const (
	defaultQueue      = 200 * time.Millisecond
	defaultOutageMean = 50 * time.Millisecond
)

// A Profile describes one direction of a link; each direction applies it
// independently. The zero Profile is a perfect link.
//
// A packet first passes the bottleneck (Rate or Trace), may then be lost, and
// is then delayed.
//
// Whatever takes a Profile and returns no error panics if a number is out of range.
type Profile struct {
	// Name is the named profile that this one started from, if any. It only
	// affects String.
	Name string

	// Delay is the mean one-way delay. Each packet adds a uniform offset within
	// ±Jitter, but never overtakes an earlier packet because of it.
	Delay, Jitter time.Duration

	// Loss, Reorder and Duplicate are independent probabilities from 0 to 1. A
	// reordered packet is held back for 5 to 40 ms while later ones pass it.
	Loss, Reorder, Duplicate float64

	// Outage is the share of time, from 0 to 1, in which every packet is lost.
	// Dark spells have exponentially distributed lengths with mean OutageMean
	// (zero means 50 ms).
	Outage     float64
	OutageMean time.Duration

	// Rate is the bottleneck's capacity in bits of IP packets a second. Zero
	// means unlimited.
	Rate int64

	// Queue is the longest that a packet may wait at the bottleneck; one that
	// would wait longer is dropped. Zero means 200 ms with a Rate, and no limit
	// with a Trace.
	Queue time.Duration

	// Trace replaces Rate with a recorded capacity.
	Trace *Trace

	// Delays replaces Delay with recorded round trips.
	Delays *Delays

	// Wander adds a delay that moves between 0 and Wander every few seconds, by
	// steps, ramps and swells. About every 12 s a spike adds a further half to
	// one and a half times Wander, and fades within 300 ms. The seed and the
	// time alone decide it, and packets stay in order.
	Wander time.Duration
}

// checkRanges catches, in a profile written as a struct, what the parser would.
func (p *Profile) checkRanges() error {
	for _, share := range [...]float64{p.Loss, p.Reorder, p.Duplicate, p.Outage} {
		if math.IsNaN(share) || share < 0 || share > 1 {
			return fmt.Errorf("%w: Loss, Reorder, Duplicate and Outage go from 0 to 1, and one is %v", ErrProfile, share)
		}
	}
	switch {
	case min(p.Delay, p.Jitter, p.Wander, p.OutageMean, p.Queue) < 0 || p.Rate < 0:
		return fmt.Errorf("%w: %v has a negative number", ErrProfile, p)
	case p.Trace != nil && p.Trace.up == nil:
		return fmt.Errorf("%w: its Trace is empty; load one with ParseProfile", ErrProfile)
	case p.Delays != nil && p.Delays.roundTrips == nil:
		return fmt.Errorf("%w: its Delays are empty; load them with ParseProfile", ErrProfile)
	}
	return nil
}

var named = []Profile{
	{Name: "clean", Delay: 30 * time.Millisecond},
	{Name: "loss5", Delay: 50 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.05},
	{Name: "loss20", Delay: 50 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.2},
	{Name: "outage", Delay: 50 * time.Millisecond, Outage: 0.05, OutageMean: defaultOutageMean},
	{Name: "narrow", Delay: 50 * time.Millisecond, Loss: 0.2, Rate: 80_000, Queue: defaultQueue},
	{Name: "wander", Delay: 30 * time.Millisecond, Jitter: 3 * time.Millisecond, Wander: 40 * time.Millisecond, Loss: 0.1},
}

// ProfileNames lists the named profiles.
func ProfileNames() []string {
	names := make([]string, len(named))
	for i, p := range named {
		names[i] = p.Name
	}
	return names
}

func lookupProfile(name string) (Profile, bool) {
	i := slices.IndexFunc(named, func(p Profile) bool { return strings.EqualFold(p.Name, name) })
	if i < 0 {
		return Profile{}, false
	}
	return named[i], true
}

// ParseProfile reads a name ("loss5"), a list of settings
// ("delay=80ms,loss=3%"), or a name followed by settings that amend it. The
// settings are delay, delays, wander, jitter, loss, reorder, duplicate, outage,
// outage-mean, rate, queue and trace. delays=FILE reads [Delays], and
// trace=PREFIX reads a [Trace] from the files PREFIX.up and PREFIX.down.
func ParseProfile(s string) (Profile, error) {
	p, err := parseProfile(s)
	if err != nil {
		return Profile{}, fmt.Errorf("%w %q: %w", ErrProfile, s, err)
	}
	return p, nil
}

// MustProfile is ParseProfile for constant text. It panics on an error.
func MustProfile(s string) Profile {
	p, err := ParseProfile(s)
	if err != nil {
		panic(err)
	}
	return p
}

func parseProfile(s string) (Profile, error) {
	var p Profile
	items := strings.Split(s, ",")
	if first := strings.TrimSpace(items[0]); !strings.Contains(first, "=") {
		var ok bool
		p, ok = lookupProfile(first)
		if !ok {
			return p, fmt.Errorf("use one of %s, or a list such as delay=80ms,loss=3%%", strings.Join(ProfileNames(), ", "))
		}
		items = items[1:]
	}
	seen := map[string]bool{}
	for _, item := range items {
		key, value, found := strings.Cut(item, "=")
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
		switch {
		case key == "" && !found:
			continue
		case !found:
			return p, fmt.Errorf("%q has no value; write setting=value", key)
		case seen[key]:
			return p, fmt.Errorf("%s is given twice", key)
		}
		seen[key] = true
		if err := p.set(key, value); err != nil {
			return p, err
		}
	}
	if seen["delay"] && seen["delays"] {
		return p, errors.New("delay and delays both set the delay; give only one")
	}
	return p, p.check()
}

func (p *Profile) set(key, value string) error {
	var keys []string
	for _, s := range p.settings() {
		if s.key != key {
			keys = append(keys, s.key)
			continue
		}
		if err := s.value.set(value); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		return nil
	}
	return fmt.Errorf("there is no setting %q; use %s", key, strings.Join(keys, ", "))
}

func (p *Profile) check() error {
	switch {
	case p.Delays == nil && p.Jitter > p.Delay:
		return fmt.Errorf("jitter %v exceeds delay %v; raise the delay", p.Jitter, p.Delay)
	case p.Trace != nil && p.Rate != 0:
		return errors.New("trace and rate both set the capacity; give only one")
	case p.Queue != 0 && p.Trace == nil && p.Rate == 0:
		return errors.New("a queue needs a bottleneck; add rate or trace")
	}
	return nil
}

// String returns the profile in the form that ParseProfile reads.
func (p Profile) String() string {
	base, isNamed := lookupProfile(p.Name)
	var items []string
	if isNamed {
		items = append(items, base.Name)
	}
	defaults := base.settings()
	for i, s := range p.settings() {
		if text := s.value.String(); text != defaults[i].value.String() {
			items = append(items, s.key+"="+text)
		}
	}
	if len(items) == 0 {
		return "delay=0s"
	}
	return strings.Join(items, ",")
}

// MarshalText implements [encoding.TextMarshaler].
func (p Profile) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler], so that a Profile can be
// a flag's value.
func (p *Profile) UnmarshalText(text []byte) error {
	parsed, err := ParseProfile(string(text))
	if err == nil {
		*p = parsed
	}
	return err
}
