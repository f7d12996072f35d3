package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

const isolatedVariable = "ARENA_TEST_ISOLATED"

// A browser sends mDNS and ICE checks on every interface, so the test runs itself
// again in a network namespace whose one interface leads nowhere.
func isolate(t *testing.T) {
	t.Parallel()
	cmdtest.Tool(t, "chromium")
	host := cmdtest.NewHost(t)
	host.IP("link add here type veth peer name nowhere", "link set nowhere up",
		"addr add 198.18.0.1/24 dev here", "link set here up", "route add default dev here")
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(self, "-test.v", "-test.run=^"+t.Name()+"$", "-test.timeout=8m")
	cmd.Env = append(os.Environ(), isolatedVariable+"=1")
	out, err := host.Command(cmd).CombinedOutput() // The first build of the page may outlast a Process's patience.
	t.Logf("%s", out)
	require.NoError(t, err)
	require.Contains(t, string(out), "--- PASS: "+t.Name())
}

func TestInABrowser(t *testing.T) {
	if os.Getenv(isolatedVariable) == "" {
		isolate(t)
		return
	}
	s := openSite(t)
	// Loading the page costs more than any scene, so two tabs play them all.
	first, second := s.open(t, ""), s.open(t, "#room")
	var meanwhile sync.WaitGroup
	meanwhile.Go(func() {
		second.scene(t, "a refusal is shown as text", s.refusal)
		second.scene(t, "by touch, on a phone", s.touch)
		second.scene(t, "with a native bot and UDP blocked", func(b tab) {
			s.withBot(b, "blocked", netsim.Faults{BlockUDP: netsim.Both}, session.WebSocket)
		})
		second.scene(t, "a hidden tab outlasts an outage", s.hiddenOutage)
	})
	first.scene(t, "the lab plays, and obeys its controls", lab)
	first.scene(t, "by keyboard alone", keyboardAlone)
	first.scene(t, "with a native bot over WebRTC", func(b tab) { s.withBot(b, "open", netsim.Faults{}, session.WebRTC) })
	meanwhile.Wait()
	first.scene(t, "a link invites, and a reload keeps the seat", func(b tab) { s.reload(b, tab{b.T, second.ctx}) })
	first.scene(t, "two tabs open a direct path", func(b tab) { s.direct(b, tab{b.T, second.ctx}) })
}

// A site is arena web, and a browser.
type site struct {
	url     string
	invite  session.URL
	browser context.Context
}

func openSite(t *testing.T) *site {
	output, stdout := io.Pipe()
	stopped := make(chan int)
	var log strings.Builder
	go func() {
		status := app.Run(t.Context(), []string{"web", "--listen", "127.0.0.1:0"}, stdout, &log)
		stdout.CloseWithError(fmt.Errorf("arena web ended: %s", log.String()))
		stopped <- status
	}()
	t.Cleanup(func() { assert.Zero(t, <-stopped) })
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	s := &site{url: strings.TrimSpace(line)}

	status, invite := s.getInvite(t, "")
	require.Equal(t, http.StatusOK, status)
	s.invite, err = session.ParseURL(invite)
	require.NoError(t, err)
	status, _ = s.getInvite(t, "rebound.example")
	require.Equal(t, http.StatusForbidden, status)

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.DisableGPU,
		chromedp.WindowSize(900, 700), chromedp.Flag("force-device-scale-factor", "0.5"), // it draws without a GPU
		chromedp.WSURLReadTimeout(cmdtest.Patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, cancel := chromedp.NewExecAllocator(t.Context(), options...)
	t.Cleanup(cancel)
	s.browser, cancel = chromedp.NewContext(allocator)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(s.browser))
	return s
}

func (s *site) getInvite(t *testing.T, host string) (status int, body string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+"invite", nil)
	require.NoError(t, err)
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

type tab struct {
	*testing.T
	ctx context.Context
}

func (s *site) open(t *testing.T, fragment string) tab {
	ctx, cancel := chromedp.NewContext(s.browser, chromedp.WithNewWindow(true))
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate(s.url+fragment)))
	return tab{t, ctx}
}

// scene runs a subtest in the tab, once the page has loaded.
func (b tab) scene(t *testing.T, name string, play func(tab)) {
	t.Run(name, func(t *testing.T) {
		b.T = t
		b.awaitLoaded()
		play(b)
	})
}

func (b tab) awaitLoaded() {
	b.await("#message", func(text string) bool { return text != "Loading…" })
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	require.NoError(b, chromedp.Do(b.ctx, actions...))
}

func (b tab) nextFrame() {
	b.eval("window.drawn = false, requestAnimationFrame(() => { window.drawn = true })")
	b.awaitTrue("drawn")
}

func (b tab) awaitTrue(expression string) {
	cmdtest.Await(b.T, expression, func() bool { return b.eval("Boolean("+expression+")") == "true" })
}

func (b tab) eval(script string) string {
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	require.NoError(b, err, script)
	return result
}

func (b tab) text(selector string) string {
	return b.eval(fmt.Sprintf("document.querySelector(%q)?.textContent", selector))
}

func (b tab) await(selector string, done func(text string) bool) string {
	for deadline := time.Now().Add(cmdtest.Patience); ; time.Sleep(50 * time.Millisecond) {
		text := b.text(selector)
		if done(text) {
			return text
		}
		require.True(b, time.Now().Before(deadline), "%s is still %q on the page:\n%s", selector, text, b.eval("document.body.innerText"))
	}
}

func containing(part string) func(string) bool {
	return func(text string) bool { return strings.Contains(text, part) }
}

func above(least int) func(string) bool {
	return func(text string) bool {
		n, _ := strconv.Atoi(strings.TrimSuffix(text, " ms")) // zero until the page shows it
		return n > least
	}
}

// fill sets a form's fields as typing would.
func (b tab) fill(form string, fields map[string]string) {
	for name, value := range fields {
		b.eval(fmt.Sprintf(`(field => { field.value = %q; field.dispatchEvent(new Event("input", {bubbles: true})) })(document.forms[%q].elements.%s)`,
			value, form, name))
	}
}

func (b tab) click(selector string) {
	b.eval(fmt.Sprintf("document.querySelector(%q).click()", selector))
}

// toMenu leaves the lab or a room.
func (b tab) toMenu() {
	b.click("#show-room")
	b.click("#leave")
}

// join leaves any room, and fills in the form for another.
func (b tab) join(invite session.URL, room, ticks string, direct bool) {
	b.toMenu()
	b.fill("room", map[string]string{"invite": invite.String(), "players": "2", "ticks": ticks})
	b.fill("by-name", map[string]string{"room": room})
	if direct {
		b.click("[name=direct]")
	}
	b.click("#join")
	b.nextFrame() // until then, the page shows the last room's figures
}

func lab(b tab) {
	b.await(".panel:nth-child(2) [data-field=ticks]", above(30))
	b.fill("lab", map[string]string{"latency": "120"})
	b.await("[data-field=rtt]", above(200))
	b.fill("lab", map[string]string{"latency": "20", "beside": "websocket"})
	b.await(".panel:nth-child(2) [data-field=path]", containing(string(session.WebSocket)))
	assert.Equal(b, string(session.UDP), b.text("[data-field=path]"))
	b.fill("lab", map[string]string{"beside": "bot"})
}

func (s *site) withBot(b tab, room string, faults netsim.Faults, path session.Path) {
	const ticks = "180"
	proxy, invite := detour(b.T, s.invite, netsim.Profile{})
	proxy.SetFaults(faults)
	b.join(invite, room, ticks, false)
	b.await("[data-field=path]", containing(string(path)))

	hash := s.playBot(b, room, ticks)
	assert.Equal(b, fmt.Sprintf("Finished after %s ticks, with the hash %s.", ticks, hash), b.await("#message", containing("Finished")))
	b.await("[data-field=path]", containing(string(path)))
}

// playBot has a native bot play a whole match, and returns its hash.
func (s *site) playBot(b tab, room, ticks string) string {
	bot := cmdtest.Self(b.T, "bot", s.invite.String(), "--room", room, "--ticks", ticks, "--path", "udp", "--json")
	bot.Env = append(bot.Env, "XDG_CACHE_HOME="+b.TempDir())
	return decode[result](b.T, cmdtest.Start(b.T, bot).Succeed()).Hash
}

func (s *site) direct(tabs ...tab) {
	for _, b := range tabs {
		// A path counts once an input has come by it first, so the relay must be farther than a slow frame.
		_, invite := detour(b.T, s.invite, netsim.Profile{Delay: 60 * time.Millisecond})
		b.join(invite, "direct", "", true)
	}
	for _, b := range tabs {
		b.await("[data-field=path]", containing("direct"))
	}
}

func (s *site) refusal(b tab) {
	assert.Equal(b, s.invite.String(), b.eval("document.forms.room.elements.invite.value"), "the page knows its own relay")
	assert.Equal(b, "false", b.eval("menu.hidden"), "the URL chooses the view")
	wrong := s.invite
	wrong.Key = "wrong"
	b.join(wrong, "friday", "", false)
	b.await("#message.error", containing(relay.Explain(session.ErrBadKey)))
}
