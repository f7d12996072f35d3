package session

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/route"
	"github.com/stepwire/stepwire/session/internal/tcplane"
	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

// The page's vectors are the wire protocol as released. If this test fails,
// change the code and not the page. Package mesh checks the direct packet's.
func TestTheProtocolPagesVectors(t *testing.T) {
	page, err := os.ReadFile("../docs/protocol.md")
	require.NoError(t, err)
	documented := func(name string, vector []byte) {
		t.Helper()
		row := fmt.Sprintf("| %s | `%x` |", name, vector)
		assert.True(t, strings.Contains(string(page), row), "the page lacks %s", row)
	}
	var secret auth.Secret
	for i := range secret {
		secret[i] = byte(i)
	}
	key := secret.Derive("udp probe client")
	documented("The key `udp probe client`", key[:])

	key = secret.Derive("dtls carrier")
	documented("The pre-shared key of DTLS", key[:])

	w := newWiredPair(t)
	grant := wire.Key{Generation: 1, Secret: secret, LifetimeMS: 180_000}
	terms := wire.Terms{MaxMessage: 1, Bytes: 2, Messages: 3, MaxDatagram: 548}
	for _, msg := range [][]byte{
		wire.Hello{MinVersion: 1, MaxVersion: 1, Path: "auto", Terms: (&Options{MaxDatagram: 1200}).terms()}.Encode(),
		w.client.messages[0],
		wire.Hello{
			MinVersion: 1, MaxVersion: 2, Features: []string{"f"}, Requires: []string{"r"}, Protocol: "chess", Path: "udp",
			Key: "k", Token: "t", Data: []byte("hi"), Terms: terms,
		}.Encode(),
		wire.Resume{ID: 0x01020304, Secret: secret, Attempt: 1}.Encode(),
		wire.Welcome{
			Version: 1, Features: []string{"f"}, ID: 0x01020304, Resume: secret, Key: grant,
			Identity: "ann", Data: []byte("hi"), Terms: terms, UDPPort: 7000,
		}.Encode(),
		wire.Welcome{
			Version: 1, ID: 0x01020304, Resume: secret, Key: grant, Terms: terms,
			UDPPort: 7000, UDPHosts: []netip.Addr{netip.MustParseAddr("203.0.113.7"), netip.MustParseAddr("2001:db8::7")},
		}.Encode(),
		wire.NewRefusal(string(ErrLimit), "full", []byte("hi")).Encode(),
		grant.Encode(),
	} {
		if line := fmt.Sprintf("\n%d %s\n", msg[0], msg[1:]); !strings.Contains(string(page), line) {
			t.Errorf("the page lacks%s", line)
		}
	}

	rekey := func(p *Peer, side auth.Side, path Path, gen auth.Generation) {
		p.keys = newKeys(side, 0x01020304, path)
		p.installKey(gen, secret, w.now.Add(time.Minute))
	}
	p := w.settle().conn.p
	w.client.queued, w.client.messages = 0, nil
	p.group.Do(func(now time.Time) {
		rekey(p, auth.Client, Auto, 0)
		p.sendProbe(now, wire.Probe{Type: wire.ProbePing, Token: 5}, route.Address{})

		rekey(p, auth.Server, Auto, 1)
		buffer := make([]byte, wire.MaxDatagram)
		h := wire.Header{Kind: wire.KindData, Number: 0x010a0b0c, NumberSize: 3}
		packet := p.keys.Seal(now, h, buffer, copy(buffer[wire.MaxHeader:], "hello"))
		documented(`The server's data packet 0x010a0b0c in 3 bytes, generation 1, payload "hello"`, packet)

		rekey(p, auth.Client, DTLS, 0)
		packet = p.keys.SealNext(now, wire.KindTunnel, buffer, copy(buffer[wire.MaxHeader:], "hello"))
		documented(`The client's first tunnel packet on the dtls path, payload "hello"`, packet)

		lane := tcplane.New(now.Add(-time.Second), w.client, auth.Client, 0)
		for range 2 {
			_, err := lane.Receive(now, wire.Record{Ping: true})
			require.NoError(t, err)
		}
		require.NoError(t, lane.Advance(&timing.Agenda{Now: now}, tcplane.Duty{}))
		p.Disconnect(ErrClosed, "gg")
	})
	documented("The client's first ping, generation 0, token 5", w.client.packets[0].Data)
	documented("A ping on the control channel, after 2 records and 1,000 ms", w.client.messages[0])
	documented(`A close with the code "closed" and the reason "gg"`, w.client.messages[1])
}
