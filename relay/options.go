package relay

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/store"
	"github.com/stepwire/stepwire/session"
)

// Options configure a [Server]. The zero value makes a relay that admits
// whoever has its URL.
//
// The hooks NewGame, Record and OnEnd run outside every lock, and different
// rooms call them concurrently. They must not stop the Server. A panic in one
// is logged.
type Options struct {
	// Listen sets up TLS, paths, the limits on each connection and the logger.
	// The relay supplies its Protocol, Key, Login and Returning.
	Listen session.ListenOptions

	// AccessKey is the secret in the invite URL. If empty, one is made.
	AccessKey string
	// TokensOnly turns the access key off.
	TokensOnly bool
	// TokenKeys verify join tokens.
	TokenKeys []auth.TokenKey
	// TokenAudience, if set, must be in every token's "aud" claim. It keeps out the
	// tokens that the same keys sign for other services.
	TokenAudience string
	// TicketKey signs seat tickets. Matches survive a restart, or move to another
	// relay, only under the same key. If zero, one is made.
	TicketKey auth.TicketKey

	// Public is the host, with or without a port, at which players reach this
	// relay. It defaults to the listener's, and must differ between relays that
	// share a store.
	Public string
	// Fingerprint is the key that this relay's URLs pin. It defaults to the
	// listener's.
	Fingerprint string
	// PublicCA says that players meet a certificate from an authority, here or at
	// a proxy, so that URLs pin nothing.
	PublicCA bool

	// Store joins this relay to the others that use it. The caller closes it.
	Store store.Store
	// NoDirect keeps players' addresses from each other, even if they set
	// JoinOptions.Direct.
	NoDirect bool
	// Limits bound what players can make the relay hold.
	Limits Limits

	// NewGame builds the server's own copy of the game for each match. Its
	// checksums and snapshots then overrule the players'.
	NewGame func(room string, setup lockstep.Setup) (lockstep.Stepper, error)
	// Record returns a Recorder for a match, or nil for none. It is called again if the
	// match is rebuilt, and that Recorder's frames start from the oldest one recovered.
	Record func(room string, setup lockstep.Setup) Recorder
	// OnEnd is given the outcome of each match, after the match's Recorder is closed. If
	// the room closed in mid-match, no seat's result has Reported set.
	//
	// OnEnd can be called twice for one match, with the same Setup. That happens if the
	// players stay in the ended room, and another relay or a restarted one rebuilds it. It
	// also happens if a lone player's room closes while their device sleeps, and they come
	// back to finish the match.
	OnEnd func(Outcome)
}

// complete checks the options, and fills in what was left to the relay.
func (o *Options) complete() error {
	switch {
	case o.TokensOnly && len(o.TokenKeys) == 0:
		return errors.New("relay: TokensOnly without TokenKeys would admit nobody")
	case o.Store != nil && (o.TicketKey == auth.TicketKey{} || o.AccessKey == "" && !o.TokensOnly):
		return errors.New("relay: relays that share a Store must be given the same TicketKey and AccessKey")
	case o.TokensOnly:
		o.AccessKey = ""
	case o.AccessKey == "":
		o.AccessKey = hex.EncodeToString(randomOf(o.Listen.Network, 16))
	}
	if o.TicketKey == (auth.TicketKey{}) {
		o.TicketKey = auth.TicketKey(randomOf(o.Listen.Network, len(o.TicketKey)))
	}
	o.Limits = o.Limits.WithDefaults()
	return o.Limits.validate()
}

// publicURL turns the listener's URL into the one that players can use.
func (o *Options) publicURL(u session.URL, boundPort uint16) (session.URL, error) {
	if o.Public != "" {
		host, port, err := net.SplitHostPort(o.Public)
		if err != nil {
			host = strings.Trim(o.Public, "[]")
		}
		if port == "" || port == "0" {
			port = strconv.Itoa(int(boundPort))
		}
		u.Host = net.JoinHostPort(host, port)
	}
	u.Key = o.AccessKey
	u.Fingerprint = cmp.Or(o.Fingerprint, u.Fingerprint)
	if o.PublicCA {
		u.Fingerprint = ""
		u.Plain = false
	}
	if parsed, err := session.ParseURL(u.String()); err != nil || parsed != u {
		return u, fmt.Errorf("relay: Public %q and Fingerprint %q make no URL: %w", o.Public, o.Fingerprint, cmp.Or(err, session.ErrBadURL))
	}
	return u, nil
}

// A Recorder receives the confirmed frames of one match, in order and one call
// at a time, and may keep them. An error ends the recording, not the match.
type Recorder interface {
	WriteFrame(f *lockstep.Frame) error
	Close() error
}

// An Outcome is how a match ended, and where. The receiver may keep it.
type Outcome struct {
	Room    string
	Players []string // by seat, who last sat there
	lockstep.Outcome
}

// Limits bound a [Server]. Zero means the default, which each field gives after a colon.
// The limits on connections are in session.ListenOptions.
type Limits struct {
	// Rooms is the most rooms at once: 10,000.
	Rooms int
	// Spectators is the most members without a seat in one room: 256.
	Spectators int
	// SnapshotBytes is the largest game state, up to 1 GiB: 32 MiB.
	SnapshotBytes int
	// SeatHold is how long a member's place is kept after its connection is lost:
	// 2 minutes. A room is freed with its last member.
	SeatHold time.Duration
	// LoadTimeout is how long a match waits for a player who is slow to load, or cut off
	// while loading: 30 seconds.
	LoadTimeout time.Duration
	// IdleRoom closes a room in which nobody joins and no frame is confirmed for
	// this long: 1 hour.
	IdleRoom time.Duration
	// Memory is the most bytes that the relay should take: Go's memory limit, which is
	// none unless GOMEMLIMIT or debug.SetMemoryLimit has set one. Rooms and connections
	// may hold half, and the garbage collector needs the rest, so give it a limit too.
	// What the hooks and NewGame hold is not counted.
	Memory int64
	// Lateness is how late the relay's timers may run, on average, before it refuses
	// new rooms: 5 ms. It also refuses them while packets take three quarters of its
	// cores' time. A negative time turns both off.
	Lateness time.Duration
}

// WithDefaults returns the limits with each zero replaced.
func (l Limits) WithDefaults() Limits {
	return Limits{
		Rooms:         cmp.Or(l.Rooms, 10_000),
		Spectators:    cmp.Or(l.Spectators, 256),
		SnapshotBytes: cmp.Or(l.SnapshotBytes, 32<<20),
		SeatHold:      cmp.Or(l.SeatHold, 2*time.Minute),
		Memory:        cmp.Or(l.Memory, debug.SetMemoryLimit(-1)),
		Lateness:      cmp.Or(l.Lateness, 5*time.Millisecond),
		LoadTimeout:   cmp.Or(l.LoadTimeout, 30*time.Second),
		IdleRoom:      cmp.Or(l.IdleRoom, time.Hour),
	}
}

// budget returns the bytes that rooms and connections may hold.
func (l Limits) budget() int64 { return max(l.Memory/2, 1) }

func (l Limits) validate() error {
	if l.Rooms < 0 || l.Spectators < 0 || l.SnapshotBytes < 0 || l.SeatHold < 0 || l.LoadTimeout < 0 || l.IdleRoom < 0 || l.Memory < 0 {
		return fmt.Errorf("relay: no limit may be negative: %+v", l)
	}
	if l.SnapshotBytes > 1<<30 {
		return fmt.Errorf("relay: Limits.SnapshotBytes is %d, and may be at most 1 GiB", l.SnapshotBytes)
	}
	return nil
}

// clockOf and randomOf give the time and randomness of a network, which are the
// system's if it is nil.
func clockOf(n session.Network) func() time.Time {
	if n == nil {
		return time.Now
	}
	return n.Now
}

func randomOf(n session.Network, size int) []byte {
	source := rand.Reader
	if n != nil {
		source = n.Rand()
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(source, data); err != nil {
		panic(fmt.Sprintf("relay: the network's source of randomness failed: %v", err))
	}
	return data
}
