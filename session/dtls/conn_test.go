package dtls

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
)

const oneWay = 30 * time.Millisecond

// An end is a conn on a pretend link. The tests run in a synctest bubble, which
// also fails them if a goroutine outlives Close.
type end struct {
	*conn
	side  auth.Side
	other *end

	wire     sync.Mutex
	drop     func() bool
	sent     [][]byte
	received int
}

func (e *end) Side() auth.Side { return e.side }

func (e *end) Deliver([]byte) {
	e.wire.Lock()
	defer e.wire.Unlock()
	e.received++
}

func (e *end) Tunnel(packet []byte) {
	e.wire.Lock()
	defer e.wire.Unlock()
	e.sent = append(e.sent, packet)
	if e.drop == nil || !e.drop() {
		time.AfterFunc(oneWay, func() { e.other.Tunneled(packet) })
	}
}

func (e *end) setDrop(drop func() bool) {
	e.wire.Lock()
	defer e.wire.Unlock()
	e.drop = drop
}

func (e *end) seen() (sent [][]byte, received int) {
	e.wire.Lock()
	defer e.wire.Unlock()
	return e.sent, e.received
}

func (e *end) associations() (n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, a := range []*association{e.pending, e.current, e.previous} {
		if a != nil {
			n++
		}
	}
	return n
}

func always() bool { return true }

func inBubble(t *testing.T, test func(t *testing.T, client, server *end)) {
	synctest.Test(t, func(t *testing.T) {
		client, server := &end{side: auth.Client}, &end{side: auth.Server}
		client.other, server.other = server, client
		for _, e := range []*end{client, server} {
			e.conn = newConn(e, defaultHandshakeTimeout)
			e.Attach(e.Tunnel)
			defer e.Close()
		}
		test(t, client, server)
	})
}

func rekey(gen auth.Generation, life time.Duration, ends ...*end) {
	for _, e := range ends {
		e.Rekey(gen, auth.Secret{byte(gen)}, time.Now().Add(life))
	}
}

var message = []byte("a datagram of the session")

// exchange sends each way 100 times over a second, and returns how many arrived.
func exchange(client, server *end) int {
	_, atClient := client.seen()
	_, atServer := server.seen()
	for range 100 {
		client.Send(message)
		server.Send(message)
		time.Sleep(10 * time.Millisecond)
	}
	time.Sleep(oneWay)
	_, nowAtClient := client.seen()
	_, nowAtServer := server.seen()
	return nowAtClient - atClient + nowAtServer - atServer
}

func TestDatagramsTravelAsRecordsOfTheStatedSize(t *testing.T) {
	inBubble(t, func(t *testing.T, client, server *end) {
		rekey(0, time.Hour, server, client)
		exchange(client, server)
		assert.Equal(t, 200, exchange(client, server))

		sent, _ := server.seen()
		assert.True(t, bytes.Contains(sent[0], []byte{0xcc, 0xac}), "the hello names ECDHE-PSK with ChaCha20")
		last := sent[len(sent)-1]
		assert.Equal(t, []byte{0, 1, 23, 0xfe, 0xfd}, last[:5], "a label, then DTLS 1.2 application data")
		assert.Len(t, last, len(message)+server.Overhead())
		assert.False(t, bytes.Contains(last, message))
	})
}

func TestARenewalIsANewHandshakeAndLosesNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, client, server *end) {
		rekey(254, 3*time.Second, server, client)
		exchange(client, server)
		for gen := auth.Generation(255); gen < 260; gen++ {
			rekey(gen, 3*time.Second, server, client)
			require.Equal(t, 200, exchange(client, server))
			for _, e := range []*end{client, server} {
				sent, _ := e.seen()
				require.Equal(t, byte(gen), sent[len(sent)-1][0])
			}
		}
	})
}

func TestAnAssociationDiesWithItsKey(t *testing.T) {
	inBubble(t, func(t *testing.T, client, server *end) {
		rekey(0, 2*time.Second, server)
		rekey(0, time.Hour, client)
		require.Positive(t, exchange(client, server))
		time.Sleep(time.Second)
		assert.Zero(t, exchange(client, server))
		assert.Zero(t, server.associations())
	})
}

func TestAnAbandonedHandshakeIsFreedOnItsDeadline(t *testing.T) {
	inBubble(t, func(t *testing.T, client, server *end) {
		rekey(0, time.Hour, server, client)
		time.Sleep(oneWay + time.Millisecond)
		client.Close()
		time.Sleep(defaultHandshakeTimeout - time.Second)
		require.Equal(t, 1, server.associations())
		time.Sleep(time.Second)
		assert.Zero(t, server.associations())
	})
}

func TestTheWrongKeyCarriesNothingAndIsFreed(t *testing.T) {
	inBubble(t, func(t *testing.T, client, server *end) {
		rekey(0, time.Hour, server)
		client.Rekey(0, auth.Secret{99}, time.Now().Add(time.Hour))
		assert.Zero(t, exchange(client, server))
		client.Close()
		time.Sleep(defaultHandshakeTimeout)
		assert.Zero(t, server.associations())
	})
}

func TestHandshakesOutlastLossAndOutages(t *testing.T) {
	for seed := range uint64(20) {
		inBubble(t, func(t *testing.T, client, server *end) {
			// Half the runs lose the hello, and half the answer, past the deadline.
			[]*end{client, server}[seed%2].setDrop(always)
			rekey(0, time.Hour, server, client)
			time.Sleep(12 * time.Second)
			for _, e := range []*end{client, server} {
				chance := rand.New(rand.NewPCG(seed, uint64(e.side)))
				e.setDrop(func() bool { return chance.Float64() < 0.2 })
			}
			time.Sleep(5 * time.Second)
			assert.Greater(t, exchange(client, server), 120, "seed %d", seed)
		})
	}
}

func TestAFloodOfHellosStartsFewHandshakesAndSparesTheLiveOne(t *testing.T) {
	inBubble(t, func(t *testing.T, client, server *end) {
		rekey(0, time.Hour, server, client)
		exchange(client, server)
		sent, _ := client.seen()
		hello := bytes.Clone(sent[0])
		for number := range byte(100) {
			hello[1] = 10 + number
			server.Tunneled(hello)
		}
		server.mu.Lock()
		assert.EqualValues(t, 10, server.pending.label.number)
		server.mu.Unlock()
		assert.Equal(t, 200, exchange(client, server))
	})
}

func FuzzTunneled(f *testing.F) {
	f.Add([]byte{0, 1, 22, 0xfe, 0xfd, 0, 0, 0, 0, 0, 0, 0, 0, 0, 12, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, packet []byte) {
		inBubble(t, func(t *testing.T, _, server *end) {
			rekey(0, time.Hour, server)
			server.Tunneled(packet)
			time.Sleep(defaultHandshakeTimeout + time.Second)
			_, received := server.seen()
			require.Zero(t, received+server.associations())
		})
	})
}
