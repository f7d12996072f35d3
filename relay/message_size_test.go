package relay_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// The first release took messages of 16 MiB, so it is the budget that must deal with them.
func TestTheLargestMessageIsAllowedAndCharged(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(withBudget(32 * mib))
	players := w.match(duel, n.url())
	host := w.host("sender")
	host.SetProfile(netsim.MustProfile("delay=5ms,rate=20mbit"))
	c, err := w.loginFrom(host, n.url(), inRoom("large", duel))
	require.NoError(t, err)
	require.ErrorIs(t, c.Send(0, make([]byte, 16*mib+1)), session.ErrTooLarge)
	require.NoError(t, c.Send(0, make([]byte, 16*mib)))
	c.Flush()

	w.await(5*time.Second, "the sender to be shed", func() bool { return n.Stats().MemoryShed > 16*mib })
	require.Less(t, n.Stats().Memory, int64(mib))
	w.playOn(time.Second, players...)
	requireUnharmed(t, players)
}
