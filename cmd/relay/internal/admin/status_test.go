package admin

import (
	"context"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

const (
	family   = "👨\u200d👩\u200d👧"
	persian  = "علی\u200cرضا"
	scotland = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
)

func TestNamesAreShownAsWrittenAndFoundAsTyped(t *testing.T) {
	for _, c := range []struct{ name, shown, typed string }{
		{family, family, family},
		{scotland, scotland, scotland},
		{"\U0001fae9", "\U0001fae9", "\U0001fae9"},
		{"❤\ufe0f", "❤\ufe0f", "❤"},
		{persian + "\u200f", persian, "علیرضا"},
		{"Zoe\u0308", "Zoe\u0308", "ZOË"},
		{"ab\u202ecd\u2066", `ab\u202ecd\u2066`, `b\u202ec`},
	} {
		s := snapshot{rooms: []relay.RoomInfo{room("friday", c.name, 0), room("monday", "bob", 0)}}
		for _, search := range []string{c.name, c.shown, c.typed} {
			_, page := s.get("/?q=" + url.QueryEscape(search))
			assert.Contains(t, page, "<bdi>"+c.shown+"</bdi>", search)
			assert.NotContains(t, page, "monday")
		}
	}
}

func TestThePageCountsOnlyConnectedPlayersAsPlaying(t *testing.T) {
	solo, duel := room("solo", "ann", 0), room("duel", "bob", 0)
	solo.Rules.Seats = 1
	duel.Rules.Seats = 2
	duel.Members[1].Seats = lockstep.Seats(1)
	_, page := snapshot{rooms: []relay.RoomInfo{solo, duel}, stats: relay.Stats{Players: 3}}.get("/")
	for _, want := range []string{"Players</dt><dd>2<", "Not connected</dt><dd>1<", "· 1 seat ·", "· 2 seats ·"} {
		assert.Contains(t, page, want)
	}
}

// A running relay has one more tick each time that it is asked.
type running struct {
	snapshot
	asked atomic.Int64
}

func (r *running) Rooms() []relay.RoomInfo {
	rooms := r.snapshot.Rooms()
	rooms[0].Tick = lockstep.Tick(r.asked.Add(1))
	return rooms
}

func TestInABrowserThePageRefreshesAroundASearchAndFitsAPhone(t *testing.T) {
	r := &running{snapshot: snapshot{rooms: []relay.RoomInfo{room("friday", strings.Repeat("w", 128), time.Second), room("monday", persian, 0)}}}
	r.rooms[0].Members[0].Addr = netip.MustParseAddrPort("[2001:db8:1111:2222:3333:4444:5555:6666]:65535")
	server := httptest.NewServer(Handler(r, nil, r))
	defer server.Close()

	ctx, cancel := context.WithTimeout(t.Context(), cmdtest.Patience)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(cmdtest.Tool(t, "chromium").Path), chromedp.NoSandbox, chromedp.WSURLReadTimeout(cmdtest.Patience),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	await := func(condition string) {
		cmdtest.Await(t, condition, func() bool {
			holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool](condition))
			require.NoError(t, err)
			return holds
		})
	}

	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(320, 640), chromedp.Navigate(server.URL)))
	await(`[...document.querySelectorAll("html, section, td")].every(e => e.scrollWidth <= 320 && e.getBoundingClientRect().right <= 320)`)
	require.NoError(t, chromedp.Do(ctx, chromedp.Click("[name=live]")))
	await(`!document.body.innerText.includes("tick 1 ")`)
	require.NoError(t, chromedp.Do(ctx, chromedp.SendKeys("[name=q]", "fri")))
	await(`!document.body.innerText.includes("monday")`)
	seen := r.asked.Load()
	cmdtest.Await(t, "a refresh by itself", func() bool { return r.asked.Load() > seen })
	await(`document.activeElement.value == "fri" && location.search == "?q=fri&live=on"`)
	server.Close()
	await(`document.body.innerText.includes("does not answer")`)
}
