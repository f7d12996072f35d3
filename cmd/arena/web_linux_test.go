package main

import (
	"bufio"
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

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

const (
	isolatedVariable = "ARENA_TEST_ISOLATED"
	ownAddress       = "198.18.0.1" // of the test's namespace
)

// A browser sends mDNS and ICE checks on every interface, so the test runs itself
// again in a network namespace whose one interface leads nowhere.
func isolate(t *testing.T) {
	t.Parallel()
	cmdtest.Tool(t, "certutil")
	host := cmdtest.NewHost(t)
	// An IPv6 address would appear a moment later, and Chromium drops its requests when the network changes.
	host.IP("link add here type veth peer name nowhere",
		"link set nowhere addrgenmode none", "link set here addrgenmode none", "link set nowhere up",
		"addr add "+ownAddress+"/24 dev here", "link set here up", "route add default dev here")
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
		cmdtest.Tool(t, "chromium")
		isolate(t)
		return
	}
	s := openSite(t)
	browser := startChromium(t, s.authority)
	// Loading the page costs more than any scene, so two tabs play them all.
	first, second := browser.open(t, s.url), browser.open(t, s.url+"#room")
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
	first.scene(t, "over TLS and WebRTC, if the certificate is trusted", s.overTLS)
	first.scene(t, "a match outlasts its relay's restart", s.restart)
	meanwhile.Wait()
	first.scene(t, "a link invites, and a reload keeps the seat", func(b tab) { s.reload(b, tab{b.T, second.window}) })
	first.scene(t, "two tabs open a direct path", func(b tab) { s.direct(b, tab{b.T, second.window}) })
}

// A site is arena web.
type site struct {
	url       string
	invite    session.URL
	authority *authority // that browsers and bots trust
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
	s := &site{url: strings.TrimSpace(line), authority: newAuthority(t, "Stepwire's tests")}

	status, invite := s.getInvite(t, "")
	require.Equal(t, http.StatusOK, status)
	s.invite, err = session.ParseURL(invite)
	require.NoError(t, err)
	status, _ = s.getInvite(t, "rebound.example")
	require.Equal(t, http.StatusForbidden, status)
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

// browserHome is not t.TempDir, which fails if a browser's helpers are still writing as it is removed.
func browserHome(t *testing.T) string {
	home, err := os.MkdirTemp("", "browser") //nolint:usetesting // see above
	require.NoError(t, err)
	t.Cleanup(func() {
		cmdtest.Await(t, "the browser to let go of its files", func() bool { return os.RemoveAll(home) == nil })
	})
	return home
}

// A window is what every browser can be made to do.
type window interface {
	evaluate(expression string) (string, error)
	reload() error
}

type tab struct {
	*testing.T
	window window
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

func (b tab) nextFrame() {
	b.eval("window.drawn = false, requestAnimationFrame(() => { window.drawn = true })")
	b.awaitTrue("drawn")
}

func (b tab) awaitTrue(expression string) {
	cmdtest.Await(b.T, expression, func() bool { return b.eval("Boolean("+expression+")") == "true" })
}

func (b tab) eval(script string) string {
	result, err := b.window.evaluate("String(" + script + ")")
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

// A proxiedRelay is reached over TLS. Neither it nor its proxy is on loopback, since Firefox
// opens no data channel if either end sees a loopback address.
type proxiedRelay struct {
	proxy            *netsim.Proxy
	direct, viaProxy session.URL
}

func (s *site) startProxiedRelay(t *testing.T) proxiedRelay {
	invite := s.authority.startRelay(t, ownAddress+":0").URL()
	proxy, err := netsim.NewProxy(invite.Host, netsim.ProxyOptions{Listen: ownAddress + ":0"})
	require.NoError(t, err)
	t.Cleanup(func() { proxy.Close() })
	r := proxiedRelay{proxy: proxy, direct: invite, viaProxy: invite}
	r.viaProxy.Host = proxy.Addr().String()
	return r
}

func (s *site) withBot(b tab, room string, faults netsim.Faults, path session.Path) {
	const ticks = "90"
	r := s.startProxiedRelay(b.T)
	r.proxy.SetFaults(faults)
	b.join(r.viaProxy, room, ticks, false)
	b.await("[data-field=path]", containing(string(path)))

	hash := s.playBot(b, r.direct, room, ticks)
	assert.Equal(b, fmt.Sprintf("Finished after %s ticks, with the hash %s.", ticks, hash), b.await("#message", containing("Finished")))
	b.await("[data-field=path]", containing(string(path)))
	b.toMenu()
}

// playBot has a native bot play a whole match, and returns its hash.
func (s *site) playBot(b tab, invite session.URL, room, ticks string) string {
	return decode[result](b.T, s.startBot(b.T, invite, "--room", room, "--ticks", ticks).Succeed()).Hash
}

func (s *site) startBot(t *testing.T, invite session.URL, flags ...string) *cmdtest.Process {
	bot := cmdtest.Self(t, append([]string{"bot", invite.String(), "--path", "udp", "--json"}, flags...)...)
	bot.Env = append(bot.Env, "XDG_CACHE_HOME="+t.TempDir(), "SSL_CERT_FILE="+s.authority.file)
	return cmdtest.Start(t, bot)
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
