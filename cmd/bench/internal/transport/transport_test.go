package transport

import (
	"bytes"
	"errors"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var loopback = netip.MustParseAddr("127.0.0.1")

type arrival struct {
	from Conn
	msg  []byte
}

type inbox chan arrival

func (in inbox) handle(from Conn, msg []byte) { in <- arrival{from, bytes.Clone(msg)} }

func (in inbox) next(t *testing.T) arrival {
	t.Helper()
	select {
	case a := <-in:
		return a
	case <-time.After(time.Minute):
		require.FailNow(t, "no message came")
		return arrival{}
	}
}

func TestEveryTransportCarriesMessagesBothWays(t *testing.T) {
	for _, name := range slices.Concat(Ours, Curve, Peers, Strongest, Unreliable) {
		t.Run(string(name), func(t *testing.T) {
			t.Parallel()
			transport, err := Named(name, MaxMessage)
			require.NoError(t, err)
			atServer, atClient := make(inbox, 4), make(inbox, 4)
			server, err := transport.Listen(t.Context(), loopback, atServer.handle)
			cannotChoose := runtime.GOOS != "linux" || errors.Is(err, os.ErrPermission) || errors.Is(err, os.ErrNotExist)
			if err != nil && cannotChoose && os.Getenv("STEPWIRE_REQUIRE_TOOLS") != "1" {
				t.Skip(err)
			}
			require.NoError(t, err)
			client, err := transport.Dial(t.Context(), loopback, server.Invite(), atClient.handle)
			require.NoError(t, err)

			up, down, all := bytes.Repeat([]byte{1}, MaxMessage), bytes.Repeat([]byte{2}, MaxMessage), bytes.Repeat([]byte{3}, MaxMessage)
			require.NoError(t, client.Send(up))
			first := atServer.next(t)
			assert.Equal(t, up, first.msg)
			require.NoError(t, first.from.Send(down))
			assert.Equal(t, down, atClient.next(t).msg)
			require.Eventually(t, func() bool { return server.Broadcast(all) == 1 }, time.Minute, time.Millisecond)
			assert.Equal(t, all, atClient.next(t).msg)
		})
	}
}
