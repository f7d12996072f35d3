package session

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type echoHandler struct{}

func (echoHandler) Receive(_ time.Time, p *Peer, channel uint8, msg []byte) { _ = p.Send(channel, msg) }
func (echoHandler) Leave(time.Time, *Peer, error)                           {}
func (echoHandler) Wake(time.Time) time.Time                                { return time.Time{} }

// listenOnCores starts a server whose clients name their group in the hello's one byte.
func listenOnCores(t *testing.T, cores, groups int) (*Listener, []*Group) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	made := make([]*Group, groups)
	l, err := Listen("127.0.0.1:0", ListenOptions{Plain: true, Login: func(_ context.Context, r *Request) (Admission, error) {
		return Admission{Group: made[r.Hello[0]]}, nil
	}})
	require.NoError(t, err)
	t.Cleanup(l.Abort)
	require.Len(t, l.e.shards, cores)
	for i := range made {
		made[i] = l.NewGroup(echoHandler{})
	}
	return l, made
}

// joinOverUDP returns a client that has no other path, so that its echoes prove that packets were steered right.
func joinOverUDP(t *testing.T, l *Listener, group int) *Conn {
	c, err := Dial(t.Context(), l.URL().String(), DialOptions{Path: UDP, Hello: []byte{byte(group)}, Timeout: time.Minute})
	require.NoError(t, err)
	t.Cleanup(c.Abort)
	return c
}

func requireEcho(t *testing.T, c *Conn) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, c.Send(1, []byte("hello")))
	m, err := c.Receive(ctx)
	require.NoError(t, err)
	require.Equal(t, "hello", string(m.Data))
}

func TestGroupsAreSharedOutAmongCoresAndKeepTheirShardWhenClientsRoam(t *testing.T) {
	const cores, groups, members = 3, 6, 2
	l, _ := listenOnCores(t, cores, groups)
	for i := range groups * members {
		c := joinOverUDP(t, l, i%groups)
		requireEcho(t, c)
		c.NetworkChanged()
		requireEcho(t, c)
	}
	for i, s := range l.e.shards {
		assert.Equal(t, groups*members/cores, s.connections())
		assert.NotZero(t, l.e.driver.(*sockets).shards[i].socket.Load().Stats().PacketsIn)
	}
	stats := l.Stats()
	assert.Equal(t, groups*members, stats.Conns[UDP])
	assert.Zero(t, stats.Drops.Unknown, "a packet that reaches the wrong shard finds no connection")
}

func TestNewGroupsAvoidABusyShard(t *testing.T) {
	l, groups := listenOnCores(t, 2, 1)
	for range loadStep {
		joinOverUDP(t, l, 0)
	}
	for range 4 {
		assert.NotSame(t, groups[0].shard, l.NewGroup(echoHandler{}).shard)
	}
}
