package admin

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

type snapshot struct {
	err   error
	stats relay.Stats
	rooms []relay.RoomInfo
}

func (s snapshot) Dropped() uint64         { return 0 }
func (s snapshot) Ready() error            { return s.err }
func (s snapshot) Stats() relay.Stats      { return s.stats }
func (s snapshot) Rooms() []relay.RoomInfo { return slices.Clone(s.rooms) }

func (s snapshot) get(path string) (status int, body string) {
	w := httptest.NewRecorder()
	Handler(s, nil, s).ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w.Code, w.Body.String()
}

func room(name, player string, rtt time.Duration) relay.RoomInfo {
	member := relay.MemberInfo{Player: player, Seats: lockstep.Seats(0), Connected: true}
	member.Stats.Path, member.Stats.RTT, member.Stats.LossIn = session.UDP, rtt, 0.125
	return relay.RoomInfo{Name: name, Members: []relay.MemberInfo{member, {Player: "gone"}}}
}

func crowd() (s snapshot) {
	for i := range maxRooms + 20 {
		s.rooms = append(s.rooms, room(fmt.Sprint("room-", i), fmt.Sprint("Player-", i), time.Duration(i)*time.Millisecond))
	}
	s.stats.Session.Refusals = map[session.Code]uint64{session.ErrBadKey: 3}
	return s
}

func TestADrainingRelayIsHealthyButNotReady(t *testing.T) {
	draining := snapshot{err: relay.ErrDraining}
	status, _ := draining.get("/healthz")
	assert.Equal(t, http.StatusOK, status)
	status, body := draining.get("/readyz")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Contains(t, body, relay.ErrDraining.Error())
	status, _ = snapshot{}.get("/readyz")
	assert.Equal(t, http.StatusOK, status)
}

func TestPlayersNamesStayTextOnThePageAndOutOfTheMetrics(t *testing.T) {
	const name = "<script>\"x\"</script>\u202e\x1b"
	s := snapshot{rooms: []relay.RoomInfo{room(name, name, 42*time.Millisecond)}}
	_, page := s.get("/?q=" + url.QueryEscape(`<script>"`))
	assert.Equal(t, 1, strings.Count(page, "<script"), "the page's own")
	assert.Equal(t, 2, strings.Count(page, `&lt;script&gt;&#34;x&#34;&lt;/script&gt;\u202e\x1b`))
	for _, want := range []string{"udp", "42.0 ms", "12.5%", "not connected", "</html>"} {
		assert.Contains(t, page, want)
	}
	_, metrics := s.get("/metrics")
	assert.NotContains(t, metrics, "script>")
}

func TestOnLoopbackOnlyThePageRefusesAnotherSitesName(t *testing.T) {
	for _, c := range []struct {
		local, url string
		want       int
	}{
		{"127.0.0.1", "http://rebound.example:7778/", http.StatusForbidden},
		{"127.0.0.1", "http://rebound.example:7778/metrics", http.StatusOK},
		{"127.0.0.1", "http://localhost:7778/", http.StatusOK},
		{"::1", "http://[::1]:7778/", http.StatusOK},
		{"10.0.0.2", "http://relay.internal:7778/", http.StatusOK},
	} {
		ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(c.local)})
		w := httptest.NewRecorder()
		Handler(snapshot{}, nil, snapshot{}).ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, c.url, nil))
		assert.Equal(t, c.want, w.Code, c.url)
	}
}

func TestThePageListsSoManyRoomsAndSearchFindsTheRest(t *testing.T) {
	_, page := crowd().get("/")
	assert.Equal(t, maxRooms, strings.Count(page, "<h2>"))
	assert.Contains(t, page, "20 more rooms")
	_, page = crowd().get("/?q=player-119")
	assert.Equal(t, 1, strings.Count(page, "<h2>"))
	assert.Contains(t, page, "room-119")
}

func TestMetricsFollowConventionAndAreAllInTheManual(t *testing.T) {
	_, metrics := crowd().get("/metrics")
	assert.Contains(t, metrics, `stepwire_rtt_seconds{percentile="50"} 0.06`+"\n")
	assert.Contains(t, metrics, `stepwire_loss_ratio{direction="in",percentile="99"} 0.125`+"\n")
	assert.Contains(t, metrics, `stepwire_refusals_total{code="bad-key"} 3`+"\n")
	problems, err := promlint.New(strings.NewReader(metrics)).Lint()
	require.NoError(t, err)
	assert.Empty(t, problems)

	manual, err := os.ReadFile("../../../../docs/relay-monitoring.md")
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(`# TYPE stepwire_(\w+)`).FindAllStringSubmatch(metrics, -1) {
		assert.Contains(t, string(manual), "`"+match[1]+"`")
	}
}
