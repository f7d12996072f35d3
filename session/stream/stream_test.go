package stream_test

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/net/nettest"
	"golang.org/x/sync/errgroup"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/stream"
	"github.com/stepwire/stepwire/udp/netsim"
)

func TestMain(m *testing.M) {
	// The benchmarks link kcp-go, whose workers last for the program's whole life.
	goleak.VerifyTestMain(m,
		goleak.IgnoreAnyFunction("github.com/xtaci/kcp-go/v5.(*TimedSched).run"),
		goleak.IgnoreAnyFunction("github.com/xtaci/kcp-go/v5.postProcessWorker"))
}

// A pair is both ends of a stream, with a simulated link between them.
type pair struct {
	listener       *stream.Listener
	link           *netsim.Proxy // nil on loopback
	client, server *stream.Conn
}

// connect makes a pair. Without a profile, its ends talk over plain loopback.
func connect(t testing.TB, profile string, opts session.DialOptions) *pair {
	listener, err := stream.Listen("127.0.0.1:0", session.ListenOptions{Options: opts.Options})
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	p, url := &pair{listener: listener}, listener.URL()
	if profile != "" {
		p.link = newLink(t, url.Host, profile)
		url.Host = p.link.Addr().String()
	}
	opts.Timeout = time.Minute
	p.client, err = stream.Dial(t.Context(), url.String(), opts)
	require.NoError(t, err)
	t.Cleanup(p.client.Session().Abort)
	server, err := listener.Accept()
	require.NoError(t, err)
	p.server = server.(*stream.Conn)
	t.Cleanup(p.server.Session().Abort)
	return p
}

func newLink(t testing.TB, target, profile string) *netsim.Proxy {
	link, err := netsim.NewProxy(target, netsim.ProxyOptions{Profile: netsim.MustProfile(profile), Seed: 1})
	require.NoError(t, err)
	t.Cleanup(func() { link.Close() })
	return link
}

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return data
}

func TestAStreamIsANetConn(t *testing.T) {
	for _, path := range []session.Path{session.UDP, session.WebSocket} {
		t.Run(string(path), func(t *testing.T) {
			t.Parallel()
			nettest.TestConn(t, func() (client, server net.Conn, stop func(), err error) {
				p := connect(t, "", session.DialOptions{Path: path})
				return p.client, p.server, func() { p.client.Close(); p.server.Close() }, nil
			})
		})
	}
}

func TestHalfCloseAndCloseLoseNothingOnABadLink(t *testing.T) {
	t.Parallel()
	p := connect(t, "delay=2ms,loss=10%", session.DialOptions{})
	want := randomBytes(200_000)
	var ends errgroup.Group
	ends.Go(func() error {
		if _, err := io.Copy(p.server, p.server); err != nil {
			return err
		}
		return p.server.Close()
	})
	for rest, size := want, 1; len(rest) > 0; size *= 2 {
		n, err := p.client.Write(rest[:min(size, len(rest))])
		require.NoError(t, err)
		rest = rest[n:]
	}
	require.NoError(t, p.client.CloseWrite())
	_, err := p.client.Write([]byte("late"))
	assert.ErrorIs(t, err, io.ErrClosedPipe)

	got, err := io.ReadAll(p.client)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(want, got))
	assert.NoError(t, ends.Wait())
	assert.NoError(t, p.client.Close())
	assert.ErrorIs(t, p.client.Close(), net.ErrClosed)
}

func TestAWriterWaitsForItsReaderAndCanStillClose(t *testing.T) {
	t.Parallel()
	const maxMessage = 32 << 10
	p := connect(t, "", session.DialOptions{Options: session.Options{MaxMessage: maxMessage}})
	want, written := randomBytes(8*maxMessage), 0
	for stalls := 0; stalls < 3 || written < 2*maxMessage; stalls++ {
		require.NoError(t, p.client.SetWriteDeadline(time.Now().Add(50*time.Millisecond)))
		n, err := p.client.Write(want[written:])
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		written += n
	}
	assert.Equal(t, 2*maxMessage, written)

	require.NoError(t, p.client.Close())
	got, err := io.ReadAll(p.server)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(want[:written], got))
}

func TestABrokenStreamNeverEndsInEOF(t *testing.T) {
	for name, test := range map[string]struct {
		breakIt func(*pair)
		cause   error
	}{
		"an outage":           {func(p *pair) { p.link.SetFaults(netsim.Blackout()) }, session.ErrTimeout},
		"a crash":             {func(p *pair) { p.client.Session().Abort() }, session.ErrTimeout},
		"the session's close": {func(p *pair) { p.client.Session().Disconnect(session.ErrClosed, "") }, session.ErrClosed},
		"a close with bytes lost": {func(p *pair) {
			p.link.SetFaults(netsim.Blackout())
			_, _ = p.client.Write([]byte("lost"))
			assert.ErrorIs(t, p.client.Close(), session.ErrUndelivered)
		}, session.ErrTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := connect(t, "delay=1ms", session.DialOptions{Options: session.Options{ResumeWindow: 500 * time.Millisecond}})
			_, err := p.client.Write([]byte("half"))
			require.NoError(t, err)
			require.NoError(t, p.client.Session().Drain(t.Context(), 0))
			test.breakIt(p)

			got, err := io.ReadAll(p.server)
			assert.Equal(t, "half", string(got))
			require.ErrorIs(t, err, test.cause)
			assert.False(t, os.IsTimeout(err), "a server would try again")
		})
	}
}

func TestAcceptedStreamsOutliveTheirListenerAndThenFreeItsPort(t *testing.T) {
	t.Parallel()
	p := connect(t, "", session.DialOptions{})
	unaccepted, err := stream.Dial(t.Context(), p.listener.URL().String(), session.DialOptions{})
	require.NoError(t, err)
	defer unaccepted.Close()
	require.NoError(t, p.listener.Close())

	_, err = p.listener.Accept()
	assert.ErrorIs(t, err, net.ErrClosed)
	_, err = io.ReadAll(unaccepted)
	assert.ErrorIs(t, err, session.ErrShutdown)
	_, err = stream.Dial(t.Context(), p.listener.URL().String(), session.DialOptions{})
	assert.ErrorIs(t, err, session.ErrShutdown)

	_, err = p.server.Write([]byte("last words"))
	require.NoError(t, err)
	require.NoError(t, p.server.Close())
	got, err := io.ReadAll(p.client)
	require.NoError(t, err)
	assert.Equal(t, "last words", string(got))
	assert.Eventually(t, func() bool {
		again, err := stream.Listen(p.listener.Addr().String(), session.ListenOptions{})
		return err == nil && again.Close() == nil
	}, time.Minute, 10*time.Millisecond)
}

func TestAnHTTPServerShutsDownGracefully(t *testing.T) {
	t.Parallel()
	listener, err := stream.Listen("127.0.0.1:0", session.ListenOptions{})
	require.NoError(t, err)
	var server http.Server
	var tasks errgroup.Group
	stopping := make(chan struct{})
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		tasks.Go(func() error { return server.Shutdown(t.Context()) })
		<-stopping
		_, _ = io.WriteString(w, "a whole page")
	})
	go func() {
		assert.ErrorIs(t, server.Serve(listener), http.ErrServerClosed)
		close(stopping)
	}()

	client := http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return stream.Dial(ctx, listener.URL().String(), session.DialOptions{})
	}}}
	defer client.CloseIdleConnections()
	response, err := client.Get("http://game/")
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, "a whole page", string(page))
	assert.NoError(t, tasks.Wait())
}

// The words here are those of docs/protocol.md, and must never change.
func TestTheWireIsAsDocumented(t *testing.T) {
	t.Parallel()
	listener, err := stream.Listen("127.0.0.1:0", session.ListenOptions{Options: session.Options{Protocol: "game"}})
	require.NoError(t, err)
	defer listener.Close()
	_, err = session.Dial(t.Context(), listener.URL().String(), session.DialOptions{Options: session.Options{Protocol: "game"}})
	require.ErrorIs(t, err, session.ErrWrongProtocol)

	for _, end := range []func(*session.Conn) error{
		func(c *session.Conn) error { return c.Send(0, nil) },
		func(c *session.Conn) error { return c.Close(t.Context(), "end of stream") },
	} {
		opts := session.Options{Protocol: "stream/1 game", Ordered: []uint8{0}}
		client, err := session.Dial(t.Context(), listener.URL().String(), session.DialOptions{Options: opts})
		require.NoError(t, err)
		require.NoError(t, client.Send(1, []byte("from a later version")))
		require.NoError(t, client.Send(0, []byte("hello")))
		require.NoError(t, end(client))

		server, err := listener.Accept()
		require.NoError(t, err)
		got, err := io.ReadAll(server)
		require.NoError(t, err)
		assert.Equal(t, "hello", string(got))
		assert.NoError(t, server.Close())
	}
}

func TestOptionsThatCannotCarryAStreamAreRefused(t *testing.T) {
	_, err := stream.Listen("127.0.0.1:0", session.ListenOptions{Handler: struct{ session.Handler }{}})
	assert.ErrorContains(t, err, "Handler is set")
	_, err = stream.Listen("127.0.0.1:0", session.ListenOptions{Options: session.Options{MaxMessage: 1000}})
	assert.ErrorContains(t, err, "MaxMessage is 1000")
}
