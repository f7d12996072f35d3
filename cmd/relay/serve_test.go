package main

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/cmd/relay/internal/check"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/dtls"
	"github.com/stepwire/stepwire/session/webrtc"
)

func TestTheInviteIsSafeInAShellAndOutlivesARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := serve(t, dir, fixedPort(t))
	printed := s.Stdout()
	assert.Regexp(t, `^stepwire://[0-9a-f]{32}@127\.0\.0\.1:\d+/[\w-]{43}\n$`, printed)
	assert.Equal(t, s.url(), run(t, "invite", "--state-dir", dir).Succeed())
	assert.Equal(t, strings.Replace(s.url(), s.invite.Key+"@", "", 1), run(t, "invite", "--state-dir", dir, "--no-key").Succeed())

	s.Kill()
	assert.Equal(t, printed, s.restart(dir).Stdout())
	report := checkRelay(t, " "+printed+"\r\n")
	require.True(t, report.OK)
	assert.True(t, report.TCP && report.TLS && report.Key && report.UDP)
	assert.Equal(t, 10, report.Sent)
	assert.Positive(t, report.RTT)
}

func TestTheRelayOffersThePathsThatNeedACarrier(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "--public", "127.0.0.1")
	for _, carrier := range []session.Carrier{dtls.New(dtls.Options{}), webrtc.New(webrtc.Options{})} {
		conn, err := relay.Probe(t.Context(), s.url(), session.DialOptions{
			Options: session.Options{Carriers: []session.Carrier{carrier}},
			Path:    carrier.Path(),
			Timeout: cmdtest.Patience,
		})
		require.NoError(t, err)
		s.awaitMetric(`stepwire_connections{path="`+string(carrier.Path())+`"}`, 1)
		conn.Abort()
	}
}

func TestCheckSaysWhichStepFailsAndWhy(t *testing.T) {
	t.Parallel()
	s, other := serve(t, t.TempDir()), serve(t, t.TempDir(), fixedPort(t))
	other.Kill()
	host, key, pin := s.invite.Host, s.invite.Key, s.invite.Fingerprint
	for advice, c := range map[string]struct {
		invite session.URL
		failed check.Step
	}{
		"relay is running":     {session.URL{Host: other.invite.Host, Key: key, Fingerprint: pin}, check.TCP},
		"no relay answered":    {session.URL{Host: strings.TrimPrefix(s.admin, "http://"), Key: key, Fingerprint: pin}, check.TLS},
		"not the relay that":   {session.URL{Host: host, Key: key, Fingerprint: other.invite.Fingerprint}, check.TLS},
		"lost the fingerprint": {session.URL{Host: host, Key: key}, check.TLS},
		"not accept this key":  {session.URL{Host: host, Key: other.invite.Key, Fingerprint: pin}, check.Key},
		"has no key":           {session.URL{Host: host, Fingerprint: pin}, check.Key},
	} {
		report := checkRelay(t, c.invite.String())
		assert.Equal(t, c.failed, report.Failed, advice)
		assert.Contains(t, report.Advice, advice)
		assert.False(t, report.UDP)
	}
}

func TestAFailedStartIsOneLineThatNamesTheCause(t *testing.T) {
	t.Parallel()
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer udp.Close()
	file := cmdtest.WriteFile(t, "file", "hunter2")
	damaged := t.TempDir()
	serve(t, damaged).Kill()
	require.NoError(t, os.Truncate(filepath.Join(damaged, "keys", "ticket.key"), 10))

	for _, c := range []struct{ flag, value, want string }{
		{"--listen", tcp.Addr().String(), "--listen"},
		{"--udp-listen", udp.LocalAddr().String(), "--udp-listen"},
		{"--admin", tcp.Addr().String(), "--admin"},
		{"--state-dir", filepath.Join(file, "state"), "state directory"},
		{"--state-dir", damaged, "ticket.key is damaged"},
		{"--token-key", file, "no usable secret"},
		{"--tls-cert", file, "not in PEM form"},
		{"--redis-file", file + ".absent", "--redis-file"},
		{"--record", file, "--record"},
	} {
		p := cmdtest.Start(t, serveCommandLine(t, t.TempDir(), c.flag, c.value))
		assert.Equal(t, 1, p.Wait(), c.want)
		assert.Empty(t, p.Stdout())
		assert.Regexp(t, `^relay: .*`+c.want+`.*\n$`, p.Stderr())
		assert.NotContains(t, p.Stderr(), "hunter2")
	}
}

func TestAWrongSettingIsWrongUsageAndMakesNoKeys(t *testing.T) {
	t.Parallel()
	for entry, want := range map[string]string{
		"STEPWIRE_RELAY_ACESS=token":                       "did you mean STEPWIRE_RELAY_ACCESS",
		"STEPWIRE_RELAY_REDIS=http://:hunter2@127.0.0.1:1": "STEPWIRE_RELAY_REDIS",
	} {
		dir := filepath.Join(t.TempDir(), "state")
		cmd := serveCommandLine(t, dir)
		cmd.Env = append(cmd.Env, entry)
		p := cmdtest.Start(t, cmd)
		assert.Equal(t, 2, p.Wait())
		assert.Contains(t, p.Stderr(), want)
		assert.NotContains(t, p.Stderr(), "hunter2")
		assert.NoDirExists(t, dir)
	}
}

func TestNoSecretReachesTheLogOrTheAdminPages(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := serve(t, dir, "--log-level", "debug", "--log-format", "json", "--redis", "redis://:hunter2@127.0.0.1:"+cmdtest.FreePort(t))
	token := run(t, "token", "--state-dir", dir, "--room", "r", "--player", "p").Succeed()
	assert.True(t, checkRelay(t, s.url()).OK)
	assert.True(t, checkRelay(t, s.url(), "--token", token).OK)
	assert.False(t, checkRelay(t, s.url(), "--token", token+"x").OK)
	cmdtest.Await(t, "the relay to miss Redis", func() bool { return !s.ready() })

	var shown string
	for _, path := range []string{"/", "/metrics", "/readyz", "/debug/pprof/cmdline"} {
		_, body := s.get(path)
		shown += body
	}
	s.Kill()
	for line := range strings.Lines(s.Stderr()) {
		assert.True(t, json.Valid([]byte(line)), line)
	}
	for _, secret := range []string{"hunter2", token, s.invite.Key, cmdtest.ReadFile(t, dir, "keys", "ticket.key"), cmdtest.ReadFile(t, dir, "keys", "token.key")} {
		assert.NotContains(t, shown+s.Stderr(), strings.TrimSpace(secret))
	}
}

func TestOnlyTheAllowedOriginsCanOpenAWebSocket(t *testing.T) {
	t.Parallel()
	back := cmdtest.FreePort(t)
	s := serve(t, t.TempDir(), "--behind-proxy", "--public", "127.0.0.1", "--listen", "127.0.0.1:"+back,
		"--origin", "https://game.example/", "--origin", "*.cdn.example", "--origin", "https://bücher.example:443", "--origin", "http://[::1]:8080")
	for origin, want := range map[string]int{
		"https://game.example":          http.StatusSwitchingProtocols,
		"https://a.cdn.example":         http.StatusSwitchingProtocols,
		"https://xn--bcher-kva.example": http.StatusSwitchingProtocols,
		"http://[::1]:8080":             http.StatusSwitchingProtocols,
		"https://127.0.0.1":             http.StatusSwitchingProtocols,
		"http://game.example":           http.StatusForbidden,
		"https://other.example":         http.StatusForbidden,
	} {
		request, err := http.NewRequest(http.MethodGet, "http://127.0.0.1:"+back+"/stepwire", nil)
		require.NoError(t, err)
		request.Header = http.Header{
			"Origin": {origin}, "Connection": {"Upgrade"}, "Upgrade": {"websocket"},
			"Sec-Websocket-Version": {"13"}, "Sec-Websocket-Key": {"AAAAAAAAAAAAAAAAAAAAAA=="},
		}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, want, response.StatusCode, origin)
	}
	s.awaitLog("origin=https://other.example")
	assert.EqualValues(t, 2, s.metric(`stepwire_refusals_total{code="bad-origin"}`))
}
