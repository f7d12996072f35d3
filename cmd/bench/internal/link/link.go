// Package link joins a server's network namespace to its clients', and impairs the IP packets that
// cross: with the kernel's netem where it can, and otherwise by carrying them between TUN devices.
//
// A link is a bundle of lines, one for each client, which share a profile but no queue or luck.
// [Open] must be called from a third namespace, which nothing else uses.
package link

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/stats"
	"github.com/stepwire/stepwire/udp/netsim"
)

// MaxLines is the most lines that a link can have.
const MaxLines = 250

// A Shaper is a way to impair packets.
type Shaper string

// Auto is Netem if the kernel has it and it can express the profile, and otherwise TUN.
const (
	Auto  Shaper = "auto"
	Netem Shaper = "netem"
	TUN   Shaper = "tun"
)

// Config describes a link.
type Config struct {
	Profile netsim.Profile
	Shaper  Shaper
	Seed    uint64 // netem draws its own
	Lines   int
	// The processes whose namespaces are joined.
	ServerPID, ClientPID int
}

// model returns one direction of a line, as TUN devices apply it.
func (cfg Config) model(p netsim.Profile, dir netsim.Direction, line int) *netsim.Link {
	return netsim.NewLink(p, dir, cfg.Seed*MaxLines+uint64(line))
}

// OwnDelay works out what the link's delay alone, with no loss or bottleneck, does to packets that
// are sent once a period on each line and each way. Times count from Impair.
func (cfg Config) OwnDelay(from, to, period time.Duration) stats.Distribution {
	var delays []time.Duration
	for line := range cfg.Lines {
		for _, dir := range []netsim.Direction{netsim.Up, netsim.Down} {
			model := cfg.model(gentle(cfg.Profile), dir, line)
			for now := from; now < to; now += period {
				delays = append(delays, model.Send(now, 0).At[0]-now)
			}
		}
	}
	return stats.NewDistribution(delays)
}

// A Link lasts as long as its process. At first it applies only the profile's delay and jitter, so
// that handshakes, which are not what is measured, finish in good time.
type Link interface {
	// Impair applies the whole profile, and starts its clock.
	Impair() error
	// Take returns what has happened since the last call.
	Take() (Stats, error)
}

// Stats cover all of a link's lines.
type Stats struct {
	Shaper   Shaper
	Up, Down Traffic            // to the server, and to the clients
	Queued   stats.Distribution // each packet's wait at the bottleneck, if there is one
	Late     stats.Distribution // how long after its time each packet was delivered; unknown under netem
}

// Traffic counts IP packets as they enter the link, so those that it then loses are included.
type Traffic struct{ Packets, Bytes uint64 }

func (t Traffic) minus(earlier Traffic) Traffic {
	return Traffic{t.Packets - earlier.Packets, t.Bytes - earlier.Bytes}
}

// ServerAddr returns the address at which the server is reached over a line, counted from 0.
// Routes pair it with that line's client address, so sockets need no binding at either end.
func ServerAddr(line int) netip.Addr { return netip.AddrFrom4([4]byte{10, 77, 1, byte(line + 1)}) }

func clientAddr(line int) netip.Addr { return netip.AddrFrom4([4]byte{10, 77, 2, byte(line + 1)}) }

// gentle is what a link applies before Impair.
func gentle(p netsim.Profile) netsim.Profile {
	return netsim.Profile{Delay: p.Delay, Delays: p.Delays, Wander: p.Wander, Jitter: p.Jitter}
}

// CheckNetem says why netem cannot express a profile, or returns nil if it can.
func CheckNetem(p netsim.Profile) error {
	var lacks string
	switch {
	case p.Trace != nil:
		lacks = "replay a trace"
	case p.Delays != nil:
		lacks = "replay recorded delays"
	case p.Wander > 0:
		lacks = "make a delay wander"
	case p.Outage > 0:
		lacks = "time an outage"
	case p.Rate > 0:
		lacks = "bound a queue by time"
	case p.Reorder > 0:
		lacks = "hold a packet back"
	default:
		return nil
	}
	return fmt.Errorf("netem cannot %s, as %s needs: use --shaper auto", lacks, p)
}
