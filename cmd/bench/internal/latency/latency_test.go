package latency

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
)

type sendFunc func(msg []byte) error

func (f sendFunc) Send(msg []byte) error { return f(msg) }

// simulate runs two stations for ten seconds of virtual time. carry is given each message, with its
// number and a function that delivers it.
func simulate(t *testing.T, carry func(number uint32, deliver func())) (r Result, fault error) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		cell := rig.Cell{Clients: 1, Warmup: time.Second, Duration: 10 * time.Second}
		s := spec{Transport: transport.KCP, Size: 20, Rate: 100, Patience: 5 * time.Second}
		server, client := newStation(cell, s, "down", "up"), newStation(cell, s, "up", "down")
		join := func(from, to *station) {
			from.conns[0] = sendFunc(func(msg []byte) error {
				l, _ := to.in.read(msg)
				kept := slices.Clone(msg)
				carry(l.number, func() { to.receive(nil, kept) })
				return nil
			})
		}
		join(server, client)
		join(client, server)
		start := time.Now().Add(time.Second)
		schedule := rig.Schedule{Start: start, From: start.Add(time.Second), To: start.Add(11 * time.Second)}
		var serverLog logbook
		served := make(chan error)
		go func() {
			var err error
			serverLog, err = server.run(ctx, schedule, func(int) int { return 1 })
			served <- err
		}()
		clientLog, err := client.run(ctx, schedule, func(int) int { return 0 })
		fault = errors.Join(err, <-served)
		stop()
		time.Sleep(time.Minute)
		r = summarise(serverLog, clientLog)
	})
	return r, fault
}

func TestWarmupIsLeftOutAndTheTailIsExact(t *testing.T) {
	r, err := simulate(t, func(number uint32, deliver func()) {
		delay := 30 * time.Millisecond
		switch {
		case number < 100:
			delay = 5 * time.Second
		case number%200 == 0:
			delay = 80 * time.Millisecond
		}
		time.AfterFunc(delay, deliver)
	})
	require.NoError(t, err)
	assert.Equal(t, []float64{30, 30, 80, 80}, []float64{r.P50Ms, r.P99Ms, r.P999Ms, r.MaxMs})
	assert.Equal(t, 2000, r.Messages)
	assert.Zero(t, r.Undelivered)
}

func TestUndeliveredMessagesCountAgainstThePercentiles(t *testing.T) {
	r, err := simulate(t, func(number uint32, deliver func()) {
		if number%50 != 0 {
			time.AfterFunc(30*time.Millisecond, deliver)
		}
	})
	require.NoError(t, err)
	assert.Equal(t, 40, r.Undelivered)
	assert.Greater(t, r.P99Ms, 5000.0)
	assert.Equal(t, "30.0", r.Time(r.P50Ms))
	assert.Contains(t, r.Time(r.P99Ms), "≥")
}

func TestABlockedSenderIsChargedForTheMessagesItHeldUp(t *testing.T) {
	r, err := simulate(t, func(number uint32, deliver func()) {
		if number == 500 {
			time.Sleep(time.Second)
		}
		deliver()
	})
	require.NoError(t, err)
	assert.Equal(t, 900.0, r.P99Ms)
}

func TestADoubledMessageFailsTheRun(t *testing.T) {
	_, err := simulate(t, func(_ uint32, deliver func()) {
		deliver()
		deliver()
	})
	assert.ErrorContains(t, err, "twice")
}

func TestOnlyAMessageThatWasSentCanBeRead(t *testing.T) {
	c, msg := newCodec(1, "up"), make([]byte, MinSize)
	c.fill(msg, label{3, 7})
	l, ok := c.read(msg)
	assert.True(t, ok)
	assert.Equal(t, label{3, 7}, l)
	_, ok = newCodec(1, "down").read(msg)
	assert.False(t, ok, "a message echoed to its sender")
	_, ok = c.read(msg[1:])
	assert.False(t, ok)
}

func TestGoalsCompareAddedDelayWithTheBestPeer(t *testing.T) {
	result := func(name transport.Name, p99, bytes float64) Result {
		return Result{LinkResult: rig.LinkResult{Link: "loss20", BytesPerS: bytes}, Transport: name, BaseMs: 50, P99Ms: p99}
	}
	results := []Result{
		result(transport.Default, 75, 16), result("udp", 51, 1), result(transport.Bare, 51, 1),
		result(transport.WebSocketBBR, 550, 8), result(transport.KCPWithFEC, 150, 32),
		result(transport.WebSocketCubic, 9000, 2), result(transport.KCP, 480, 9), result(transport.QUIC, 320, 11),
	}
	var values []float64
	var met []bool
	for _, g := range goals(results) {
		values, met = append(values, g.Value), append(met, g.Met)
	}
	assert.Equal(t, []float64{0.25, 0.05, 0.5}, values)
	assert.Equal(t, []bool{false, true, true}, met)
	assert.Len(t, goals(results[:5]), 2, "with peers missing there is no best peer")
}

func TestStrongerRivalsHaveGoalsOfTheirOwnAndMoveNoOther(t *testing.T) {
	result := func(name transport.Name, p99, bytes float64) Result {
		return Result{LinkResult: rig.LinkResult{Link: "loss20", BytesPerS: bytes}, Transport: name, BaseMs: 50, P99Ms: p99, lossy: true}
	}
	results := []Result{result(transport.Default, 64, 16_000), result("fixed-7+3", 51, 1), result(transport.Bare, 51, 1)}
	for _, peer := range transport.Peers {
		results = append(results, result(peer, 200, 9000))
	}
	before := goals(results)
	with := func(kcpP99, quicP99 float64) (tail, cost report.Goal) {
		all := goals(append(results, result(transport.KCPWithMaxFEC, kcpP99, 64_000), result(transport.QUICRepeat, quicP99, 20_000)))
		require.Len(t, all, len(before)+2)
		require.Equal(t, before, all[:len(before)])
		return all[len(before)], all[len(before)+1]
	}

	tail, cost := with(64, 69.1)
	assert.True(t, tail.Met)
	assert.Len(t, tail.Among, 7)
	assert.Equal(t, 0.25, cost.Value)

	tail, cost = with(63.9, 69)
	assert.False(t, tail.Met)
	assert.False(t, cost.Met)
	assert.Equal(t, "16.0 / 20.0 (quic-repeat)", cost.Figures)

	_, cost = with(70, 70)
	assert.True(t, cost.Met)
	assert.Equal(t, before, goals(append(results, result(transport.QUICRepeat, 60, 1))), "one of the strongest did not run")
}

func TestALateLinkIsWarnedOf(t *testing.T) {
	late := Result{LinkResult: rig.LinkResult{Link: "clean", LateP99Ms: 12}, Transport: transport.KCP}
	prompt := Result{LinkResult: rig.LinkResult{Link: "clean", LateP99Ms: 0.2}, Transport: transport.QUIC}
	warnings := Config{}.Section([]Result{late, prompt}).Warnings
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "12.0 ms at p99, in: kcp on clean.")
}
