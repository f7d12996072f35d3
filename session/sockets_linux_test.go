package session_test

import (
	"net"
	"net/netip"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp"
)

// A markReader is a UDP socket that sees the DSCP of what it receives.
type markReader struct{ *net.UDPConn }

func newMarkReader(t *testing.T) markReader {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	raw, err := conn.SyscallConn()
	require.NoError(t, err)
	require.NoError(t, raw.Control(func(fd uintptr) {
		assert.NoError(t, unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_RECVTOS, 1))
	}))
	return markReader{conn}
}

func (r markReader) read(t *testing.T) (from netip.AddrPort, dscp uint8) {
	control := make([]byte, 64)
	_, n, _, from, err := r.ReadMsgUDPAddrPort(make([]byte, 1500), control)
	require.NoError(t, err)
	_, tos, _, err := unix.ParseOneSocketControlMessage(control[:n])
	require.NoError(t, err)
	return from, tos[0] >> 2
}

func TestDatagramsCarryTheDSCP(t *testing.T) {
	for _, want := range []uint8{0, udp.Expedited} {
		opts := session.Options{DSCP: want}
		asker, target := newMarkReader(t), newMarkReader(t)
		l := listen(t, "127.0.0.1:0", session.ListenOptions{Options: opts, UDPPort: target.LocalAddr().(*net.UDPAddr).AddrPort().Port()})
		_, err := asker.WriteToUDPAddrPort([]byte("\x00\x01\x00\x00\x21\x12\xa4\x42transaction!"), l.Addr())
		require.NoError(t, err)
		_, got := asker.read(t)
		assert.Equal(t, want, got, "the server's answer to STUN")

		conn, err := dial(t, l.URL(), session.DialOptions{Options: opts})
		require.NoError(t, err)
		first, got := target.read(t)
		assert.Equal(t, want, got, "the client's first socket")
		conn.NetworkChanged()
		for from := first; from == first; {
			from, got = target.read(t)
		}
		assert.Equal(t, want, got, "the client's second socket")
	}
}

// inNamespace runs the test again in a network of its own, which script has set
// up. It reports whether this is that run.
func inNamespace(t *testing.T, script string) bool {
	const inside = "STEPWIRE_TEST_IN_NAMESPACE"
	if os.Getenv(inside) == t.Name() {
		return true
	}
	cmd := exec.Command("sh", "-ec", script+`; exec "$0" -test.run "^$1\$"`, os.Args[0], t.Name())
	cmd.Env = append(os.Environ(), inside+"="+t.Name())
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	_, err := exec.LookPath("ip")
	if err == nil {
		err = cmd.Start()
	}
	if err != nil && os.Getenv("STEPWIRE_REQUIRE_TOOLS") != "1" {
		t.Skip("this test needs root and iproute2:", err)
	}
	require.NoError(t, err)
	require.NoError(t, cmd.Wait())
	return false
}

func TestUDPWorksOnALinkLocalAddress(t *testing.T) {
	if !inNamespace(t, "ip link set lo up; ip link add name lan index 7 type veth peer name far; "+
		"ip link set lan up; ip link set far up; ip addr add fe80::1/64 dev lan nodad") {
		return
	}
	for _, addr := range []string{":0", "[fe80::1%lan]:0", "[fe80::1%7]:0"} {
		l := listen(t, addr, session.ListenOptions{})
		url := l.URL()
		_, port, _ := net.SplitHostPort(url.Host)
		for _, host := range []string{"[fe80::1%lan]:" + port, "[fe80::1%7]:" + port} {
			url.Host = host
			client, err := session.Dial(t.Context(), url.String(), session.DialOptions{Path: session.UDP})
			require.NoError(t, err, "from %s to %s", host, addr)
			server, err := l.Accept(t.Context())
			require.NoError(t, err)
			require.NoError(t, server.Send(0, []byte("hello")))
			require.Eventually(t, func() bool { return client.Stats().MessagesReceived == 1 }, 10*time.Second, time.Millisecond)
			assert.Equal(t, "[fe80::1%lan]:"+port, client.RemoteAddr().String())
			assert.Equal(t, "fe80::1%lan", server.RemoteAddr().Addr().String())
			require.NoError(t, client.Close(t.Context(), ""))
		}
	}
}
