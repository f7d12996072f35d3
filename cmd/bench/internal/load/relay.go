package load

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/stepwire/stepwire/cmd/bench/internal/match"
	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
)

// Relay stands in a list of transports for the relay hosting real matches, on the default path.
const Relay transport.Name = "relay"

// RoomSize is the number of players in each of the relay's rooms.
const RoomSize = 4

// Play is the part of a result that only the relay has. Counts are summed over the players.
type Play struct {
	StalledTicks  int     `json:"stalled_ticks"`
	ForcedPercent float64 `json:"forced_percent"`
	// BareCPUPerPacketUs is the bare loop's cost with as many clients, if that was measured.
	BareCPUPerPacketUs float64 `json:"bare_cpu_us_per_packet,omitempty"`
}

func (cfg Config) relayTask(players int) rig.Task[Result] {
	cell := cfg.cell(players)
	run := func(ctx context.Context) (Result, error) {
		outcome, err := match.Experiment.Run(ctx, cell, match.Spec{
			Path: transport.Default, Seats: RoomSize, Script: cfg.Script, Profile: cfg.profile(Relay, players),
		})
		if err != nil {
			return Result{}, err
		}
		r, err := costs(Relay, cell, outcome.Server.Relay, outcome.Link.Up.Packets)
		r.Play = &Play{StalledTicks: outcome.Clients.Stalled, ForcedPercent: outcome.Clients.ForcedPercent()}
		r.ShareOfLoadServed = float64(outcome.Clients.MeasuredTicks) / playerTicks(cell)
		return r, err
	}
	return rig.Task[Result]{Label: fmt.Sprintf("%s with %d players", Relay, players), Run: run}
}

// cpuPerPlayer is in microseconds for each tick.
func (r Result) cpuPerPlayer() float64 { return 1e6 / tickRate / r.PlayersPerCore }

// inBarePackets returns a player's tick as a multiple of what the bare loop spends on one packet.
func (r Result) inBarePackets() string {
	if r.BareCPUPerPacketUs == 0 {
		return "-"
	}
	return report.Figure(r.cpuPerPlayer() / r.BareCPUPerPacketUs)
}

func (cfg Config) relayTable(results []Result) report.Table {
	t := report.Table{
		Title: fmt.Sprintf("The relay: rooms of %d, with %s", RoomSize, cfg.Script.Name),
		Columns: []string{
			"players", "µs/packet", "range", "allocs/packet", "µs/player/tick", "in bare packets",
			"% of a core", "players/core", "kB/player", "stalled", "% forced",
		},
	}
	for _, r := range results {
		t.Rows = append(t.Rows, []string{
			strconv.Itoa(r.Players), report.Figure(r.CPUPerPacketUs), formatRange(r.PacketRangeUs), report.Figure(r.AllocsPerMessage),
			report.Figure(r.cpuPerPlayer()), r.inBarePackets(), report.Figure(100 * r.Cores), report.Figure(r.PlayersPerCore),
			report.Figure(r.BytesPerPlayer / 1000), strconv.Itoa(r.StalledTicks), report.Figure(r.ForcedPercent),
		})
	}
	return t
}

func relayGoals(relays []Result) []report.Goal {
	const few, many = 60, 600
	quiet := slices.IndexFunc(relays, func(r Result) bool { return r.Players == few })
	var all []report.Goal
	for _, r := range relays {
		var goals []report.Goal
		where := fmt.Sprintf("relay, %d players", r.Players)
		if r.BareCPUPerPacketUs > 0 {
			goals = append(goals, report.Ratio(where, "CPU for a packet over bare's", r.CPUPerPacketUs, r.BareCPUPerPacketUs, "bare", 1.6))
		}
		if r.Players == many && quiet >= 0 {
			goals = append(goals, report.Ratio(where, "CPU for a player over that at 60", r.cpuPerPlayer(), relays[quiet].cpuPerPlayer(), "60 players", 1))
		}
		if r.Players == many {
			goals = append(goals, report.AtMost(where, "cores used", r.Cores, 1))
		}
		all = append(all, r.vouchFor(goals)...)
	}
	return all
}
