// Package load measures what a server spends: CPU, allocations and memory, for a fan-out server on
// each transport and for the relay. Start with [Run].
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/match"
	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/cmd/internal/cli"
)

// Config says what to measure.
type Config struct {
	Transports       []transport.Name
	Players          int   // clients of each fan-out server
	RelayPlayers     []int // each is a load for the relay, if Transports has Relay
	ServerCores      int
	Script           match.Script
	Seed             uint64
	Warmup, Duration time.Duration
	// Rounds is how often each server is measured. Servers take turns, so that a slow spell of the
	// machine falls on all of them, and the round with the median cost is reported.
	Rounds     int
	ProfileDir string // if set, each server's CPU profile is written here
}

// A Result is one server's costs. A message or a packet is one received or one sent.
type Result struct {
	Transport         transport.Name `json:"transport"`
	Players           int            `json:"players"`
	CPUPerMessageUs   float64        `json:"cpu_us_per_message"`
	CPURangeUs        [2]float64     `json:"cpu_us_per_message_range"` // lowest and highest round
	CPUPerPacketUs    float64        `json:"cpu_us_per_packet"`
	PacketRangeUs     [2]float64     `json:"cpu_us_per_packet_range"`
	AllocsPerMessage  float64        `json:"allocs_per_message"`
	MessagesPerS      float64        `json:"messages_per_s"`
	PacketsPerS       float64        `json:"packets_per_s"`
	Cores             float64        `json:"cores"` // the share of one core that the server used
	PlayersPerCore    float64        `json:"players_per_core"`
	BytesPerPlayer    float64        `json:"memory_bytes_per_player"`
	ShareOfLoadServed float64        `json:"share_of_load_served"` // 1 unless the server or its clients fell behind
	*Play                            // of the relay alone, whose messages are its datagrams
}

// Benchmark implements [report.Result].
func (Result) Benchmark() string { return "load" }

// Run measures one server at a time.
func Run(ctx context.Context, con *cli.Console, cfg Config) (report.Section, error) {
	var round []rig.Task[Result]
	for _, name := range cfg.Transports {
		if name != Relay {
			round = append(round, cfg.fanOutTask(name, cfg.Players))
			continue
		}
		for _, players := range cfg.RelayPlayers {
			round = append(round, cfg.relayTask(players))
			if slices.Contains(cfg.Transports, transport.Bare) && players != cfg.Players {
				round = append(round, cfg.fanOutTask(transport.Bare, players))
			}
		}
	}
	rounds, err := rig.RunAll(ctx, con, "load", 1, slices.Repeat(round, cfg.Rounds))
	if err != nil {
		return report.Section{}, err
	}
	var results []Result
	for _, same := range report.GroupBy(rounds, Result.name) {
		results = append(results, median(same))
	}
	return cfg.section(cfg.withFloors(results)), nil
}

// withFloors gives each of the relay's results the bare loop's cost with as many clients, since a
// quieter server is woken more often for each packet. The loops run only for that are left out.
func (cfg Config) withFloors(results []Result) []Result {
	for _, bare := range results {
		for _, r := range results {
			if bare.Transport == transport.Bare && r.Transport == Relay && r.Players == bare.Players && bare.ShareOfLoadServed >= keptUp {
				r.BareCPUPerPacketUs = bare.CPUPerPacketUs
			}
		}
	}
	return slices.DeleteFunc(results, func(r Result) bool { return r.Transport != Relay && r.Players != cfg.Players })
}

func (r Result) name() string { return fmt.Sprintf("%s with %d players", r.Transport, r.Players) }

func median(rounds []Result) Result {
	slices.SortFunc(rounds, func(a, b Result) int { return cmp.Compare(a.CPUPerMessageUs, b.CPUPerMessageUs) })
	r := rounds[len(rounds)/2]
	r.CPURangeUs = [2]float64{rounds[0].CPUPerMessageUs, rounds[len(rounds)-1].CPUPerMessageUs}
	byPacket := func(a, b Result) int { return cmp.Compare(a.CPUPerPacketUs, b.CPUPerPacketUs) }
	r.PacketRangeUs = [2]float64{slices.MinFunc(rounds, byPacket).CPUPerPacketUs, slices.MaxFunc(rounds, byPacket).CPUPerPacketUs}
	return r
}

func (cfg Config) cell(players int) rig.Cell {
	return rig.Cell{Seed: cfg.Seed, Clients: players, ServerCores: cfg.ServerCores, Warmup: cfg.Warmup, Duration: cfg.Duration}
}

func (cfg Config) profile(name transport.Name, players int) string {
	if cfg.ProfileDir == "" {
		return ""
	}
	return filepath.Join(cfg.ProfileDir, fmt.Sprintf("%s-%d.pprof", name, players))
}

func (cfg Config) fanOutTask(name transport.Name, players int) rig.Task[Result] {
	cell := cfg.cell(players)
	run := func(ctx context.Context) (Result, error) {
		outcome, err := FanOut.Run(ctx, cell, spec{name, cfg.profile(name, players)})
		if err != nil {
			return Result{}, err
		}
		r, err := costs(name, cell, outcome.Server, outcome.Link.Up.Packets)
		r.ShareOfLoadServed = min(float64(outcome.Server.Messages)/2, float64(outcome.Clients.Messages)) / playerTicks(cell)
		return r, err
	}
	return rig.Task[Result]{Label: fmt.Sprintf("%s with %d players", name, players), Run: run}
}

func playerTicks(cell rig.Cell) float64 {
	return float64(cell.Clients) * tickRate * cell.Duration.Seconds()
}

func costs(name transport.Name, cell rig.Cell, server rig.Usage, packets uint64) (Result, error) {
	if server.Messages == 0 || packets == 0 {
		return Result{}, errors.New("the server handled no message: lengthen --duration, or lower --players")
	}
	seconds, players := cell.Duration.Seconds(), float64(cell.Clients)
	cpuUs, cores := server.CPU.Seconds()*1e6, server.CPU.Seconds()/seconds
	return Result{
		Transport: name, Players: cell.Clients,
		CPUPerMessageUs:  cpuUs / float64(server.Messages),
		CPUPerPacketUs:   cpuUs / float64(packets),
		AllocsPerMessage: float64(server.Allocations) / float64(server.Messages),
		MessagesPerS:     float64(server.Messages) / seconds,
		PacketsPerS:      float64(packets) / seconds,
		Cores:            cores,
		PlayersPerCore:   players / cores,
		BytesPerPlayer:   float64(server.Memory) / players,
	}, nil
}
