package session

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
)

// The page's vectors are the wire protocol as released. If this test fails,
// change the code and not the page.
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
	grant := keyGrant{Generation: 1, Secret: secret, LifetimeMS: 180_000}
	for _, msg := range [][]byte{
		w.client.messages[0],
		encode(msgHello, hello{
			MinVersion: 1, MaxVersion: 2, Features: []string{"f"}, Requires: []string{"r"}, Protocol: "chess", Path: "udp",
			Key: "k", Token: "t", Data: []byte("hi"), Terms: terms{1, 2, 3, 548},
		}),
		encode(msgResume, resume{ID: 0x01020304, Secret: secret, Attempt: 1}),
		encode(msgWelcome, welcome{
			Version: 1, Features: []string{"f"}, ID: 0x01020304, Resume: secret, Key: grant,
			Identity: "ann", Data: []byte("hi"), Terms: terms{1, 2, 3, 548}, UDPPort: 7000,
		}),
		encode(msgRefuse, RefusedError{Code: ErrLimit, Reason: "full", Detail: []byte("hi")}),
		encode(msgKey, grant),
	} {
		if line := fmt.Sprintf("\n%d %s\n", msg[0], msg[1:]); !strings.Contains(string(page), line) {
			t.Errorf("the page lacks%s", line)
		}
	}

	rekey := func(p *Peer, side auth.Side, gen auth.Generation) {
		p.id, p.keys = 0x01020304, keys{}
		p.keys.init(side, Auto)
		p.installKey(gen, secret, w.now.Add(time.Minute))
	}
	p := w.settle().conn.p
	w.client.queued, w.client.messages = 0, nil
	p.group.Do(func(now time.Time) {
		rekey(p, auth.Client, 0)
		p.sendProbe(now, probePing, 5, probeLength, address{})

		rekey(p, auth.Server, 1)
		buffer := make([]byte, maxDatagram)
		packet := p.seal(now, header{kind: kindData, number: 0x010a0b0c, numberSize: 3}, buffer, copy(buffer[maxHeader:], "hello"))
		documented(`The server's data packet 0x010a0b0c in 3 bytes, generation 1, payload "hello"`, packet)

		p.keys.init(auth.Client, DTLS)
		p.installKey(0, secret, now.Add(time.Minute))
		documented(`The client's first tunnel packet on the dtls path, payload "hello"`, p.sealNext(now, kindTunnel, buffer, copy(buffer[maxHeader:], "hello")))

		link := newMeshLink(&Mesh{conn: w.conn}, 1, 2)
		link.introduce(now, MeshIntroduction{Secret: secret, Lifetime: time.Minute})
		documented(`The first direct packet from client 1 to client 2, with the message "hello"`, link.seal(now, meshData, []byte("hello")))

		p.stream.received, p.stream.began = 2, now.Add(-time.Second)
		p.stream.write(now, msgPing, make([]byte, recordHeader))
		p.Disconnect(ErrClosed, "gg")
	})
	documented("The client's first ping, generation 0, token 5", w.client.packets[0].Data)
	documented("A ping on the control channel, after 2 records and 1,000 ms", w.client.messages[0])
	documented(`A close with the code "closed" and the reason "gg"`, w.client.messages[1])
}
