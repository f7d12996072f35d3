package admin

import (
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

// Describe sends nothing, which tells Prometheus that the series may vary.
func (*observer) Describe(chan<- *prometheus.Desc) {}

// Collect reads the relay's own counters, so that metrics cost the packet path
// nothing. No label holds a player's text.
func (o *observer) Collect(ch chan<- prometheus.Metric) {
	out, stats := series(ch), o.relay.Stats()
	out.gauge("build_info", "Always 1.", 1, "version", cli.Version())
	ready := 0.0
	if o.ready() == nil {
		ready = 1
	}
	out.gauge("ready", "1 if /readyz passes.", ready)
	if expiry, _ := o.expiry(); !expiry.IsZero() {
		out.gauge("certificate_expiry_timestamp_seconds", "When a CA's certificate expires.", float64(expiry.Unix()))
	}
	out.counter("log_lines_dropped", "Lines that the log's reader was too slow for, or gone.", o.log.Dropped())
	out.rooms(stats)
	out.capacity(stats)
	out.transport(stats.Session)
	out.links(o.relay.Rooms())
}

type series chan<- prometheus.Metric

func (out series) rooms(s relay.Stats) {
	out.gauge("rooms", "Open rooms.", float64(s.Rooms))
	out.gauge("matches", "Matches that are running, or waiting for their results.", float64(s.Matches))
	out.gauge("players", "Players in rooms.", float64(s.Players))
	out.gauge("spectators", "Spectators in rooms.", float64(s.Spectators))
	out.gauge("relays", "Relays known in the cluster.", float64(s.Relays))
	out.counter("rooms_opened", "Rooms opened.", s.RoomsOpened)
	out.counter("rooms_rebuilt", "Rooms rebuilt after a restart or a failover.", s.RoomsRebuilt)
	out.counter("rooms_lost", "Rooms handed over to another relay, or taken by one.", s.RoomsLost)
	out.counter("matches_started", "Matches started.", s.MatchesStarted)
	out.counter("matches_ended", "Matches ended.", s.MatchesEnded)
	out.counter("frames", "Frames confirmed.", s.Frames)
	out.counter("forced_inputs", "Inputs that missed their frame's deadline.", s.ForcedInputs)
	out.counter("desyncs", "Disagreements between players' checksums.", s.Desyncs)
	out.counter("logins", "Logins admitted.", s.Logins)
	out.counter("redirects", "Players sent to the relay that owns their room.", s.Redirects)
	out.counter("bad_messages", "Messages from logged-in players that made no sense.", s.BadMessages)
	out.counter("store_errors", "Failed requests to Redis.", s.StoreErrors)
	out.counter("recordings_cut", "Recordings that ended early: the disk failed or fell behind, or the quota was reached.", s.HookOverflows+s.RecorderErrors)
}

func (out series) capacity(s relay.Stats) {
	overloaded := 0.0
	if s.Overloaded {
		overloaded = 1
	}
	out.gauge("overloaded", "1 while the relay is short of CPU time, and refuses new rooms.", overloaded)
	out.gauge("lateness_seconds", "How late the relay's timers run, on average.", s.Load.Lateness.Seconds())
	out.gauge("busy_ratio", "Share of its cores' time that the packet path takes.", s.Load.Busy)
	out.gauge("memory_bytes", "Held for rooms and connections.", float64(s.Memory))
	out.gauge("memory_budget_bytes", "The most that is held for them: half of --max-memory.", float64(s.MemoryBudget))
	out.counter("snapshots_forgone", "Snapshots not taken, for want of memory.", s.SnapshotsForgone)
	out.counter("memory_shed_bytes", "Size of the connections, snapshots and logs that were cut down to stay within the budget.", s.MemoryShed)
}

func (out series) transport(s session.ListenerStats) {
	for _, path := range []session.Path{session.UDP, session.WebSocket, session.Hybrid, session.DTLS, session.WebRTC, session.NoPath} {
		out.gauge("connections", "Connections, by the path in use.", float64(s.Conns[path]), "path", string(path))
	}
	for code, n := range s.Refusals {
		out.counter("refusals", "Logins refused or redirected, by cause.", n, "code", string(code))
	}
	out.counter("resumes", "Connections resumed after losing their WebSocket.", s.Resumes)
	if s.TCPCongestion != "" {
		out.gauge("tcp_congestion", "1 for the congestion control of the WebSockets. Any but bbr is slow under loss.", 1, "algorithm", s.TCPCongestion)
	}
	out.counter("udp_packets", "Datagrams.", s.PacketsIn, "direction", "in")
	out.counter("udp_packets", "Datagrams.", s.PacketsOut, "direction", "out")
	out.counter("udp_bytes", "Bytes in datagrams.", s.BytesIn, "direction", "in")
	out.counter("udp_bytes", "Bytes in datagrams.", s.BytesOut, "direction", "out")
	out.counter("udp_errors", "Failed reads and writes of the socket.", s.SocketErrors)
	out.gauge("udp_buffer_bytes", "The socket's buffers, as granted.", float64(s.Buffers.Read), "direction", "in")
	out.gauge("udp_buffer_bytes", "The socket's buffers, as granted.", float64(s.Buffers.Write), "direction", "out")
	for reason, n := range map[string]uint64{
		"malformed": s.Drops.Malformed, "oversized": s.Drops.Oversized, "unknown": s.Drops.Unknown, "forged": s.Drops.Forged,
		"replayed": s.Drops.Replayed, "expired": s.Drops.Expired, "limited": s.Drops.Limited,
	} {
		out.counter("udp_drops", "Datagrams ignored, by reason.", n, "reason", reason)
	}
}

// links reports how the members who are connected now are faring.
func (out series) links(rooms []relay.RoomInfo) {
	var rtt, lossIn, lossOut []float64
	for _, room := range rooms {
		for _, m := range room.Members {
			if m.Connected {
				rtt = append(rtt, m.Stats.RTT.Seconds())
				lossIn = append(lossIn, m.Stats.LossIn)
				lossOut = append(lossOut, m.Stats.LossOut)
			}
		}
	}
	out.percentiles("rtt_seconds", "Round trip, across members.", rtt)
	out.percentiles("loss_ratio", "Share of packets lost, across members.", lossIn, "direction", "in")
	out.percentiles("loss_ratio", "Share of packets lost, across members.", lossOut, "direction", "out")
}

func (out series) percentiles(name, help string, values []float64, labels ...string) {
	if len(values) == 0 {
		return
	}
	slices.Sort(values)
	for _, percent := range []int{50, 90, 99} {
		out.gauge(name, help, values[len(values)*percent/100], append(labels, "percentile", strconv.Itoa(percent))...)
	}
}

// gauge and counter take each label as its name and its value.
func (out series) gauge(name, help string, value float64, labels ...string) {
	out.send(prometheus.GaugeValue, name, help, value, labels)
}

func (out series) counter(name, help string, value uint64, labels ...string) {
	out.send(prometheus.CounterValue, name+"_total", help, float64(value), labels)
}

func (out series) send(kind prometheus.ValueType, name, help string, value float64, pairs []string) {
	labels := prometheus.Labels{}
	for pair := range slices.Chunk(pairs, 2) {
		labels[pair[0]] = pair[1]
	}
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("stepwire_"+name, help, nil, labels), kind, value)
}
