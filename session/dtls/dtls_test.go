package dtls_test

import (
	"context"
	"fmt"
	"log"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/dtls"
	"github.com/stepwire/stepwire/session/internal/conformance"
	"github.com/stepwire/stepwire/udp/netsim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestConformance(t *testing.T) {
	t.Parallel()
	conformance.Run(t, session.DTLS, func() session.Carrier { return dtls.New(dtls.Options{}) })
}

func connect(t *testing.T, carrier session.Carrier, faults netsim.Faults) (*session.Listener, *netsim.Proxy, *session.Conn) {
	opts := session.Options{Carriers: []session.Carrier{carrier}}
	listener, err := session.Listen("127.0.0.1:0", session.ListenOptions{Options: opts})
	require.NoError(t, err)
	t.Cleanup(listener.Abort)
	proxy, err := netsim.NewProxy(listener.Addr().String(), netsim.ProxyOptions{})
	require.NoError(t, err)
	t.Cleanup(func() { proxy.Close() })
	proxy.SetFaults(faults)

	url := listener.URL()
	url.Host = proxy.Addr().String()
	client, err := session.Dial(t.Context(), url.String(), session.DialOptions{Options: opts, Path: session.DTLS, Timeout: time.Minute})
	require.NoError(t, err)
	t.Cleanup(client.Abort)
	return listener, proxy, client
}

func TestPlayGoesOnAndShutdownReturnsWhileAHandshakeHangs(t *testing.T) {
	t.Parallel()
	listener, _, client := connect(t, dtls.New(dtls.Options{HandshakeTimeout: time.Hour}), netsim.Faults{BlockUDP: netsim.Down})
	server, err := listener.Accept(t.Context())
	require.NoError(t, err)
	require.Eventually(t, func() bool { return listener.Stats().PacketsOut > 1 }, time.Minute, time.Millisecond)

	require.NoError(t, client.Send(0, []byte("by WebSocket")))
	m, err := server.Receive(t.Context())
	require.NoError(t, err)
	require.Equal(t, "by WebSocket", string(m.Data))
	require.NotEqual(t, session.DTLS, client.Stats().Path)
	require.NoError(t, listener.Close())
}

func TestACloseIsConfirmedWithoutTCP(t *testing.T) {
	t.Parallel()
	_, proxy, client := connect(t, dtls.New(dtls.Options{}), netsim.Faults{})
	require.Eventually(t, func() bool { return client.Stats().Path == session.DTLS }, time.Minute, time.Millisecond)
	proxy.SetFaults(netsim.Faults{BlockTCP: netsim.Both})
	require.NoError(t, client.Close(t.Context(), "good game"))
}

func TestACarrierThatCannotOpenFailsTheDial(t *testing.T) {
	listener, err := session.Listen("127.0.0.1:0", session.ListenOptions{Options: session.Options{Carriers: []session.Carrier{dtls.New(dtls.Options{})}}})
	require.NoError(t, err)
	defer listener.Abort()
	opts := session.Options{Carriers: []session.Carrier{dtls.New(dtls.Options{HandshakeTimeout: -1})}}
	_, err = session.Dial(t.Context(), listener.URL().String(), session.DialOptions{Options: opts, Path: session.DTLS, Timeout: time.Minute})
	require.ErrorContains(t, err, "HandshakeTimeout")
}

func Example() {
	opts := session.Options{Carriers: []session.Carrier{dtls.New(dtls.Options{})}}
	listener, err := session.Listen(":7777", session.ListenOptions{Options: opts})
	if err != nil {
		log.Fatal(err)
	}
	conn, err := session.Dial(context.Background(), listener.URL().String(), session.DialOptions{Options: opts, Path: session.DTLS})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(conn.Stats().Path) // websocket at first, then dtls
}
