package session

import (
	"fmt"
	"os"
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
		assert.Contains(t, string(page), row)
	}
	var secret auth.Secret
	for i := range secret {
		secret[i] = byte(i)
	}
	key := secret.Derive("udp probe client")
	documented("The key `udp probe client`", key[:])

	w := newWiredPair(t)
	assert.Contains(t, string(page), "\n"+string(w.client.messages[0][1:])+"\n")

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

		p.stream.received, p.stream.began = 2, now.Add(-time.Second)
		p.stream.write(now, msgPing, make([]byte, recordHeader))
		p.Disconnect(ErrClosed, "gg")
	})
	documented("The client's first ping, generation 0, token 5", w.client.packets[0].Data)
	documented("A ping on the control channel, after 2 records and 1,000 ms", w.client.messages[0])
	documented(`A close with the code "closed" and the reason "gg"`, w.client.messages[1])
}
