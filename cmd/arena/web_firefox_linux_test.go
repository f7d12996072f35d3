package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"sync"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/browsers"
	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// TestInFirefox plays the scenes that are about the network. Keys and touches are sent only to Chromium.
func TestInFirefox(t *testing.T) {
	if os.Getenv(isolatedVariable) == "" {
		if _, err := browsers.Firefox.Find(); err != nil {
			cmdtest.Lacks(t, "firefox")
		}
		isolate(t)
		return
	}
	s := openSite(t)
	browser := startFirefox(t, s.authority)
	first, second := browser.open(t, s.url+"#room"), browser.open(t, s.url+"#room")
	var meanwhile sync.WaitGroup
	meanwhile.Go(func() {
		second.scene(t, "a refusal is shown as text", s.refusal)
		second.scene(t, "a hidden tab outlasts an outage", s.hiddenOutage)
	})
	first.scene(t, "over TLS and WebRTC, if the certificate is trusted", s.overTLS)
	first.scene(t, "with a native bot and UDP blocked", func(b tab) {
		s.withBot(b, "blocked", netsim.Faults{BlockUDP: netsim.Both}, session.WebSocket)
	})
	first.scene(t, "a match outlasts its relay's restart", s.restart)
	meanwhile.Wait()
	first.scene(t, "a link invites, and a reload keeps the seat", func(b tab) { s.reload(b, tab{b.T, second.window}) })
	first.scene(t, "two tabs open a direct path", func(b tab) { s.direct(b, tab{b.T, second.window}) })
}

// A firefox is driven over WebDriver BiDi, one command at a time.
type firefox struct {
	mu     sync.Mutex
	socket *websocket.Conn
	lastID int
}

var bidiURL = regexp.MustCompile(`BiDi listening on (ws://\S+)\n`)

func startFirefox(t *testing.T, trusted *authority) *firefox {
	home := browserHome(t)
	trusted.install(t, home)
	cmd, err := browsers.Firefox.Command(home, "--remote-debugging-port=0")
	require.NoError(t, err)
	process := cmdtest.Start(t, cmd)
	process.Await("Firefox to listen", func() bool { return bidiURL.MatchString(process.Stderr()) })
	socket, _, err := websocket.Dial(t.Context(), bidiURL.FindStringSubmatch(process.Stderr())[1]+"/session", nil) //nolint:bodyclose // the library owns the body
	require.NoError(t, err)
	t.Cleanup(func() { socket.CloseNow() })
	f := &firefox{socket: socket}
	_, err = f.call("session.new", `{"capabilities": {}}`)
	require.NoError(t, err)
	return f
}

// A bidiResult has the fields of every result that is read here.
type bidiResult struct {
	Context          string
	Result           struct{ Value string }
	ExceptionDetails *struct{ Text string }
}

func (f *firefox) call(method, params string) (bidiResult, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), cmdtest.Patience)
	defer cancel()
	f.lastID++
	command := fmt.Sprintf(`{"id": %d, "method": %q, "params": %s}`, f.lastID, method, params)
	if err := f.socket.Write(ctx, websocket.MessageText, []byte(command)); err != nil {
		return bidiResult{}, err
	}
	var reply struct { // no events were asked for, so it comes next
		Error, Message string
		Result         bidiResult
	}
	switch err := wsjson.Read(ctx, f.socket, &reply); {
	case err != nil:
		return bidiResult{}, err
	case reply.Error != "":
		return bidiResult{}, fmt.Errorf("%s: %s: %s", method, reply.Error, reply.Message)
	case reply.Result.ExceptionDetails != nil:
		return bidiResult{}, fmt.Errorf("the script threw %s", reply.Result.ExceptionDetails.Text)
	default:
		return reply.Result, nil
	}
}

func (f *firefox) open(t *testing.T, url string) tab {
	created, err := f.call("browsingContext.create", `{"type": "window"}`)
	require.NoError(t, err)
	// It draws without a GPU, so the fewer pixels the better.
	_, err = f.call("browsingContext.setViewport",
		fmt.Sprintf(`{"context": %q, "viewport": {"width": 900, "height": 700}, "devicePixelRatio": 0.5}`, created.Context))
	require.NoError(t, err)
	_, err = f.call("browsingContext.navigate", fmt.Sprintf(`{"context": %q, "url": %q, "wait": "complete"}`, created.Context, url))
	require.NoError(t, err)
	return tab{t, firefoxWindow{f, created.Context}}
}

type firefoxWindow struct {
	browser *firefox
	id      string
}

func (w firefoxWindow) evaluate(expression string) (string, error) {
	quoted, err := json.Marshal(expression)
	if err != nil {
		return "", err
	}
	evaluated, err := w.browser.call("script.evaluate",
		fmt.Sprintf(`{"expression": %s, "target": {"context": %q}, "awaitPromise": false}`, quoted, w.id))
	return evaluated.Result.Value, err
}

func (w firefoxWindow) reload() error {
	_, err := w.browser.call("browsingContext.reload", fmt.Sprintf(`{"context": %q, "wait": "complete"}`, w.id))
	return err
}
