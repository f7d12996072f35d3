package session

import (
	"bytes"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/wire"
	"github.com/stepwire/stepwire/udp"
)

// FuzzControl gives each end two messages from the other, before or after login.
func FuzzControl(f *testing.F) {
	w := newWiredPair(f)
	hello := w.client.messages[0]
	w.client.deliverTo(w.server)
	for _, seed := range [][]byte{
		hello, w.server.messages[0], {0, 0, 0, 0, 0, 1}, {1, 0, 1, 0, 0}, []byte("\x07\x00\x01ab"), []byte("\x08s"),
		wire.Resume{Attempt: 1}.Encode(), wire.Key{Generation: 1, LifetimeMS: 1}.Encode(), wire.Refusal{}.Encode(),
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
	for typ := range wire.ProbeClose + 2 {
		f.Add(uint8(wire.KindProbe), []byte{byte(typ), 0, 1, 2, 3, 4, 5, 6, 7})
	}
	f.Add(uint8(wire.KindData), []byte{0x80, 0, 0, 0})
	f.Add(uint8(wire.KindProbe+2), []byte{byte(wire.ProbeChallenge), 0, 1, 2, 3, 4, 5, 6, 7})
	f.Add(uint8(wire.KindData), wire.STUNRequest{ID: wire.STUNID{1}}.Append(nil))
	f.Fuzz(func(t *testing.T, k uint8, data []byte) {
		w := newWiredPair(t).settle()
		end, from, to := w.client, w.conn.p, w.server.control.peer
		if k&2 != 0 {
			end, from, to = w.server, to, from
		}
		end.WriteDatagrams([]udp.Packet{{Data: data}})
		(&CarrierLink{to}).Deliver(bytes.Clone(data))
		require.True(t, w.echo([]byte("unharmed")))

		buffer := make([]byte, wire.MaxDatagram)
		h := wire.Header{Kind: wire.Kind(k % 2), Number: 1000, NumberSize: 2}
		packet := from.keys.Seal(w.now, h, buffer, copy(buffer[wire.MaxHeader:][:wire.MaxDatagram-wire.MaxOverhead], data))
		end.WriteDatagrams([]udp.Packet{{Data: packet}})
		w.settle()
	})
}

// FuzzMeshPacket gives a mesh a datagram as it is, and sealed by the other client.
func FuzzMeshPacket(f *testing.F) {
	for typ := range wire.MeshPong + 2 {
		f.Add([]byte{byte(typ), 0, 1, 2, 3, 4, 5, 6, 7})
	}
	f.Add(wire.STUNAnswer{ID: wire.STUNID{1}, Mapped: netip.MustParseAddrPort("192.0.2.1:1")}.Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		w, secret := newWiredPair(t).settle(), auth.Secret{1}
		m, err := w.conn.Mesh()
		require.NoError(t, err)
		require.NoError(t, m.Introduce(MeshIntroduction{Self: 1, Other: 2, Secret: secret, Lifetime: time.Hour}))
		other := auth.NewKeyring(auth.Server, "mesh")
		other.Install(0, secret, w.now.Add(time.Hour))
		h := wire.Header{Kind: wire.KindMesh, ID: 2, NumberSize: 2}
		packet := append(make([]byte, h.Size()), data...)
		h.Put(packet)
		packet = other.Seal(0, 0, packet, h.Size())

		var want, got []string
		if len(data) > 0 && wire.MeshType(data[0]) == wire.MeshData && len(packet) <= wire.MaxDatagram {
			want = []string{string(data[1:])}
		}
		w.server.WriteDatagrams([]udp.Packet{{Data: data}, {Data: packet}, {Data: packet}})
		require.True(t, w.echo([]byte("unharmed")))
		m.Poll(func(_ MeshID, msg []byte) { got = append(got, string(msg)) })
		require.Equal(t, want, got)
	})
}
