//go:build !js

package webrtc

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session"
)

func TestTwoClientsMeetOverADataChannelAlone(t *testing.T) {
	t.Parallel()
	listener, err := session.Listen("127.0.0.1:0", session.ListenOptions{})
	require.NoError(t, err)
	defer listener.Abort()
	var meshes [2]*session.Mesh
	for i := range session.MeshID(2) {
		conn, err := session.Dial(t.Context(), listener.URL().String(), session.DialOptions{Options: options(), Timeout: time.Minute})
		require.NoError(t, err)
		defer conn.Abort()
		meshes[i], err = conn.Mesh()
		require.NoError(t, err)
		// Without candidates the meshes cannot use their sockets, as in a browser.
		require.NoError(t, meshes[i].Introduce(session.MeshIntroduction{Self: i, Other: 1 - i, Secret: auth.Secret{1}, Lifetime: time.Hour, Carrier: true}))
	}

	var heard [2]string
	require.Eventually(t, func() bool {
		for i, mesh := range meshes {
			mesh.PollSignals(func(s session.MeshSignal) {
				assert.NotContains(t, string(s.Data), "candidate")
				for _, addr := range s.Candidates {
					assert.True(t, addr.Addr().IsLoopback(), "%v is not on the way to the server", addr)
				}
				s.Other = session.MeshID(i)
				meshes[1-i].Signal(s)
			})
			mesh.Send([]byte("input"))
			mesh.Poll(func(_ session.MeshID, msg []byte) { heard[i] = string(msg) })
		}
		return heard == [2]string{"input", "input"}
	}, time.Minute, 5*time.Millisecond)
}

const browserCandidates = "a=mid:0\r\n" +
	"a=candidate:1 1 udp 2113937151 1f4712db-ea17-4bcf-a596-105139dfd8bf.local 50001 typ host generation 0\r\n" +
	"a=candidate:2 1 udp 2113937151 printer.local 631 typ host\r\n" +
	"a=candidate:3 1 UDP 2113937151 2001:db8::2 50002 typ host\r\n" +
	"a=candidate:3 2 udp 2113937151 2001:db8::2 50003 typ host\r\n" +
	"a=candidate:4 1 tcp 1518280447 192.168.0.2 9 typ host tcptype active\r\n" +
	"a=candidate:5 1 udp 1677729535 203.0.113.1 50001 typ srflx raddr 0.0.0.0 rport 0\r\n"

func TestCandidatesAreReadFromADescription(t *testing.T) {
	addrs, names := candidatesIn(browserCandidates)
	assert.Equal(t, []netip.AddrPort{netip.MustParseAddrPort("203.0.113.1:50001"), netip.MustParseAddrPort("[2001:db8::2]:50002")}, addrs)
	assert.Equal(t, []string{"1f4712db-ea17-4bcf-a596-105139dfd8bf.local:50001"}, names)
}

func FuzzMeshSignal(f *testing.F) {
	f.Add(`{"attempt":1,"addrs":["203.0.113.9:53"],"names":["example.com:53"]}`)
	f.Add(browserCandidates)
	f.Fuzz(func(t *testing.T, text string) {
		candidatesIn(text)
		c := meshConn{conn: newConn(nil)}
		defer c.Close()
		c.Signal([]byte(text), nil)
		if len(c.signals) > 0 {
			s := <-c.signals
			assert.Empty(t, s.Addrs, "only the server's word counts")
			for _, name := range s.Names {
				assert.Contains(t, name, ".local:")
			}
		}
	})
}
