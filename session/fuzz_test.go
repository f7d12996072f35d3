package session

import (
	"bytes"
	"net/http"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/udp"
)

// FuzzControl gives each end two messages from the other, before or after login.
func FuzzControl(f *testing.F) {
	w := newWiredPair(f)
	hello := w.client.messages[0]
	w.client.deliverTo(w.server)
	for _, seed := range [][]byte{
		hello, w.server.messages[0], {0, 0, 0, 0, 0, 1}, {1, 0, 1, 0, 0}, []byte("\x07\x00\x01ab"), []byte("\x08s"),
		encode(msgResume, resume{Attempt: 1}), encode(msgKey, keyGrant{Generation: 1, LifetimeMS: 1}), encode(msgRefuse, RefusedError{}),
	} {
		f.Add(seed, seed, true)
		f.Add(seed, []byte{0, 0, 0, 0, 0}, false)
	}
	f.Fuzz(func(t *testing.T, first, second []byte, loggedIn bool) {
		w := newWiredPair(t)
		if loggedIn {
			w.settle()
		}
		w.client.messages, w.server.messages = [][]byte{first, second}, [][]byte{first, second}
		w.settle().echo(first)
		w.step(time.Hour)
		w.step(time.Hour)
		require.Error(t, w.conn.Err(), "an outage ends it, whatever it was told")
	})
}

// FuzzPacket gives one end a datagram as it is, as a carrier would hand it over,
// and sealed by the other end.
func FuzzPacket(f *testing.F) {
	for typ := range probeClose + 2 {
		f.Add(uint8(kindProbe), []byte{byte(typ), 0, 1, 2, 3, 4, 5, 6, 7})
	}
	f.Add(uint8(kindData), []byte{0x80, 0, 0, 0})
	f.Add(uint8(kindProbe+2), []byte{byte(probeChallenge), 0, 1, 2, 3, 4, 5, 6, 7})
	f.Add(uint8(kindData), appendSTUNHeader(nil, stunBindingRequest, stunID{1}, 0))
	f.Fuzz(func(t *testing.T, k uint8, data []byte) {
		w := newWiredPair(t).settle()
		end, from, to := w.client, w.conn.p, w.server.control.peer
		if k&2 != 0 {
			end, from, to = w.server, to, from
		}
		end.WriteDatagrams([]udp.Packet{{Data: data}})
		(&CarrierLink{to}).Deliver(bytes.Clone(data))
		require.True(t, w.echo([]byte("unharmed")))

		buffer := make([]byte, maxDatagram)
		h := header{kind: kind(k % 2), number: 1000, numberSize: 2}
		packet := from.seal(w.now, h, buffer, copy(buffer[maxHeader:][:maxDatagram-maxSeal], data))
		end.WriteDatagrams([]udp.Packet{{Data: packet}})
		w.settle()
	})
}

// FuzzMeshPacket gives a mesh a datagram as it is, and sealed by the other client.
func FuzzMeshPacket(f *testing.F) {
	for typ := range meshPong + 2 {
		f.Add([]byte{byte(typ), 0, 1, 2, 3, 4, 5, 6, 7})
	}
	f.Add(stunSuccess(nil, stunID{1}, netip.MustParseAddrPort("192.0.2.1:1")))
	f.Fuzz(func(t *testing.T, data []byte) {
		w, secret := newWiredPair(t).settle(), auth.Secret{1}
		mesh, err := w.conn.Mesh()
		require.NoError(t, err)
		require.NoError(t, mesh.Introduce(MeshIntroduction{Self: 1, Other: 2, Secret: secret, Lifetime: time.Hour}))
		other := auth.NewKeyring(auth.Server, "mesh")
		other.Install(0, secret, w.now.Add(time.Hour))
		h := header{kind: kindMesh, id: 2, numberSize: 2}
		packet := append(make([]byte, h.size()), data...)
		h.put(packet)
		packet = other.Seal(0, 0, packet, h.size())

		var want, got []string
		if len(data) > 0 && meshType(data[0]) == meshData && len(packet) <= maxDatagram {
			want = []string{string(data[1:])}
		}
		w.server.WriteDatagrams([]udp.Packet{{Data: data}, {Data: packet}, {Data: packet}})
		require.True(t, w.echo([]byte("unharmed")))
		mesh.Poll(func(_ MeshID, msg []byte) { got = append(got, string(msg)) })
		require.Equal(t, want, got)
	})
}

// FuzzForwardedFor lets a client say what it likes before our proxy's entry.
func FuzzForwardedFor(f *testing.F) {
	f.Add("203.0.113.9, ::ffff:10.0.0.1")
	f.Fuzz(func(t *testing.T, claimed string) {
		addr := func(header string, trusted bool) netip.Addr {
			return clientAddr(&http.Request{RemoteAddr: "192.0.2.1:1", Header: http.Header{"X-Forwarded-For": {header}}}, trusted).Addr()
		}
		require.True(t, source(addr(claimed, true)).IsValid())
		require.Equal(t, "192.0.2.1", addr(claimed, false).String())
		require.Equal(t, "192.0.2.7", addr(claimed+", 192.0.2.7", true).String())
	})
}
