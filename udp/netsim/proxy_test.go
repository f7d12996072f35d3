package netsim

import (
	"crypto/rand"
	"io"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = 30 * time.Second

// echoProxy starts a proxy to a server that echoes TCP, and answers each
// datagram with the address that it came from.
func echoProxy(t *testing.T, profile string) *Proxy {
	var server Proxy
	require.NoError(t, server.listen("127.0.0.1:0"))
	var workers sync.WaitGroup
	workers.Go(func() {
		buf := make([]byte, 100)
		for {
			_, from, err := server.packets.ReadFromUDPAddrPort(buf)
			if err != nil {
				return
			}
			_, _ = server.packets.WriteToUDPAddrPort([]byte(from.String()), from)
		}
	})
	workers.Go(func() {
		for conn, err := server.listener.Accept(); err == nil; conn, err = server.listener.Accept() {
			workers.Go(func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			})
		}
	})
	p, err := NewProxy(server.Addr().String(), ProxyOptions{Profile: MustProfile(profile)})
	require.NoError(t, err)
	t.Cleanup(func() {
		p.Close()
		server.packets.Close()
		server.listener.Close()
		workers.Wait()
	})
	return p
}

func dial(t *testing.T, network string, p *Proxy) net.Conn {
	conn, err := net.Dial(network, p.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func ask(conn net.Conn, wait time.Duration) (string, error) {
	_ = conn.SetDeadline(time.Now().Add(wait))
	if _, err := conn.Write([]byte("?")); err != nil {
		return "", err
	}
	buf := make([]byte, 100)
	n, err := conn.Read(buf)
	return string(buf[:n]), err
}

func TestProxyDelaysBothProtocolsOnOnePort(t *testing.T) {
	p := echoProxy(t, "clean")
	for _, network := range []string{"udp", "tcp"} {
		start := time.Now()
		_, err := ask(dial(t, network, p), patience)
		require.NoError(t, err)
		assert.GreaterOrEqual(t, time.Since(start), 60*ms)
	}
	assert.EqualValues(t, 1, p.Stats().Down.Datagrams)
}

func TestProxyRebindsAndBlocksUDPWhileTCPGoesOn(t *testing.T) {
	p := echoProxy(t, "delay=1ms")
	udp, tcp := dial(t, "udp", p), dial(t, "tcp", p)
	before, err := ask(udp, patience)
	require.NoError(t, err)
	p.Rebind()
	after, err := ask(udp, patience)
	require.NoError(t, err)
	assert.NotEqual(t, before, after)

	p.SetFaults(Faults{BlockUDP: Down})
	_, err = ask(udp, 100*ms)
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
	_, err = ask(tcp, patience)
	assert.NoError(t, err)
}

func TestProxyHoldsTCPThroughAnOutageAndCutsIt(t *testing.T) {
	p := echoProxy(t, "delay=1ms")
	conn := dial(t, "tcp", p)
	_, err := ask(conn, patience)
	require.NoError(t, err)
	p.SetFaults(Blackout())
	_, err = ask(conn, 100*ms)
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	p.SetFaults(Faults{})
	_, err = ask(conn, patience)
	require.NoError(t, err)

	p.CutStreams()
	_, err = io.ReadAll(conn)
	assert.Error(t, err)
	assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestProxyCarriesBulkDataAndAHalfClose(t *testing.T) {
	p := echoProxy(t, "delay=1ms,loss=1%")
	conn := dial(t, "tcp", p).(*net.TCPConn)
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	sent := make([]byte, 1<<20)
	rand.Read(sent)
	go func() {
		_, _ = conn.Write(sent)
		_ = conn.CloseWrite()
	}()
	got, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.True(t, string(sent) == string(got))
	assert.Eventually(t, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return len(p.ends) == 0
	}, patience, ms)
}

func TestProxyClosesAConnectionThatTheTargetRefuses(t *testing.T) {
	gone, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p, err := NewProxy(gone.Addr().String(), ProxyOptions{})
	require.NoError(t, err)
	defer p.Close()
	gone.Close()
	_, err = ask(dial(t, "tcp", p), patience)
	assert.Error(t, err)
	assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestAProxysTargetNeedsAPort(t *testing.T) {
	_, err := NewProxy("127.0.0.1:0", ProxyOptions{})
	assert.ErrorContains(t, err, "needs a port")
}
