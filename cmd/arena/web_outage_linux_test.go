package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// watchSockets has the page list the WebSockets that it makes, and count its plain requests and their answers.
const watchSockets = `(() => {
	const realFetch = fetch;
	const knock = (...args) => (knocks++, realFetch(...args).then((response) => (answers++, response)));
	Object.assign(window, { sockets: [], knocks: 0, answers: 0, fetch: knock });
	window.WebSocket = class extends WebSocket { constructor(url) { super(url); sockets.push(this) } };
})()`

// hideTab stops the page's frames and timers until showTab is called. A browser that is
// being driven never does so itself, and a real one would still run them once a minute.
const hideTab = `(() => {
	const real = { setTimeout, setInterval, requestAnimationFrame }, frames = [];
	const setHidden = (value) => {
		Object.defineProperty(document, "hidden", { value, configurable: true });
		document.dispatchEvent(new Event("visibilitychange"));
	};
	Object.assign(window, { setTimeout: () => 0, setInterval: () => 0, requestAnimationFrame: (f) => frames.push(f) });
	window.showTab = () => {
		Object.assign(window, real);
		setHidden(false);
		frames.forEach((f) => requestAnimationFrame(f));
	};
	setHidden(true);
})()`

func (b tab) count(expression string) int {
	n, err := strconv.Atoi(b.eval(expression))
	require.NoError(b, err)
	return n
}

func (b tab) awaitConnected(want bool) {
	cmdtest.Await(b.T, fmt.Sprint("an open WebSocket to be ", want), func() bool {
		return b.eval("sockets.some(s => s.readyState === WebSocket.OPEN)") == strconv.FormatBool(want)
	})
}

// hiddenOutage has a hidden tab lose its relay, find it again and play a match.
func (s *site) hiddenOutage(b tab) {
	const room, ticks = "hidden", "90"
	b.eval(watchSockets)
	r := s.startProxiedRelay(b.T)
	b.join(r.viaProxy, room, ticks, false)
	b.await("[data-field=path]", containing(string(session.WebRTC)))
	b.awaitTrue("answers")
	b.eval(hideTab)

	began := time.Now()
	b.eval("knocks = 0")
	require.NoError(b, r.proxy.Close())
	b.awaitConnected(false)
	b.awaitTrue("knocks") // so a WebSocket has failed
	tried := b.count("sockets.length")
	cmdtest.Await(b.T, "the hidden page to keep asking for its relay", func() bool { return b.count("knocks") >= 12 })
	assert.LessOrEqual(b, b.count("sockets.length")-tried, 1+int(time.Since(began)/(20*time.Second)),
		"browsers delay a page whose WebSockets keep failing")

	proxy, err := netsim.NewProxy(r.direct.Host, netsim.ProxyOptions{Listen: r.viaProxy.Host})
	require.NoError(b, err)
	defer proxy.Close()
	back := time.Now()
	b.awaitConnected(true)
	b.Log("a WebSocket was open", time.Since(back), "after the relay's return")

	hash := s.playBot(b, r.direct, room, ticks)
	b.eval("showTab()")
	assert.Equal(b, fmt.Sprintf("Finished after %s ticks, with the hash %s.", ticks, hash), b.await("#message", containing("Finished")))

	b.toMenu()
	b.awaitConnected(false)
}

// restart has a relay crash in the middle of a match, and come back knowing nothing but its keys.
// STEPWIRE_OUTAGE keeps the relay away for longer, to measure the return.
func (s *site) restart(b tab) {
	const room, addr = "restart", ownAddress + ":7777" // below the ports that the system hands out
	const shownTicks = "[data-field=ticks]"
	b.eval(watchSockets)
	before := s.authority.startRelay(b.T, addr)
	b.join(before.URL(), room, "", false)
	b.await("[data-field=path]", containing(string(session.WebRTC)))
	bot := s.startBot(b.T, before.URL(), "--room", room)
	b.await(shownTicks, above(30))

	crashed := time.Now()
	before.Abort()
	b.awaitConnected(false)
	cmdtest.Await(b.T, "the page to keep asking for its relay", func() bool { return b.count("knocks") >= 12 })
	outage, err := time.ParseDuration(cmp.Or(os.Getenv("STEPWIRE_OUTAGE"), "0s"))
	require.NoError(b, err)
	time.Sleep(outage - time.Since(crashed))
	stalledAt, err := strconv.Atoi(b.text(shownTicks))
	require.NoError(b, err)

	after := s.authority.startRelay(b.T, addr)
	back := time.Now()
	b.await(shownTicks, above(stalledAt))
	b.Logf("the relay was away for %v, and play went on %v after its return", back.Sub(crashed), time.Since(back))
	cmdtest.Await(b.T, "a new data channel", func() bool { return after.Stats().Session.Conns[session.WebRTC] == 1 })
	b.await(shownTicks, above(stalledAt+60))
	assert.Equal(b, "You play blue", b.text("[data-field=title]"))

	bot.Signal(os.Interrupt)
	assert.Positive(b, decode[result](b.T, bot.Succeed()).Resumes)
	assert.Zero(b, after.Stats().Desyncs)
	b.toMenu()
}
