package relay_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// behind returns an invite that leads to the relay through a link.
func behind(t *testing.T, s *relay.Server, link string, faults netsim.Faults) string {
	url := s.URL()
	proxy, err := netsim.NewProxy(url.Host, netsim.ProxyOptions{Profile: netsim.MustProfile(link)})
	require.NoError(t, err)
	t.Cleanup(func() { proxy.Close() })
	proxy.SetFaults(faults)
	url.Host = proxy.Addr().String()
	return url.String()
}

func TestTheNearestRelayIsChosenWithoutWaitingForTheDead(t *testing.T) {
	t.Parallel()
	s := listen(t, relay.Options{})
	refusing := s.URL()
	refusing.Key = "guess"
	near := behind(t, s, "delay=10ms", netsim.Faults{})
	urls := []string{behind(t, s, "clean", netsim.Blackout()), behind(t, s, "delay=150ms", netsim.Faults{}), refusing.String(), near, "nonsense"}

	url, rtt, err := relay.Nearest(t.Context(), urls, session.DialOptions{Timeout: time.Hour})
	require.NoError(t, err)
	assert.Equal(t, near, url)
	assert.GreaterOrEqual(t, rtt, 20*time.Millisecond)

	_, _, err = relay.Nearest(t.Context(), []string{refusing.String(), "nonsense"}, patient)
	assert.ErrorIs(t, err, session.ErrBadKey)
	assert.ErrorContains(t, err, "invite 2")
	assert.NotContains(t, err.Error(), "guess")
	_, _, err = relay.Nearest(t.Context(), nil, patient)
	assert.ErrorIs(t, err, session.ErrBadURL)
}
