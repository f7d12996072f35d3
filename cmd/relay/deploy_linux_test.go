package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/dtls"
	"github.com/stepwire/stepwire/session/webrtc"
)

func TestTheShippedNginxSiteCarriesLoginsWhileUDPGoesDirect(t *testing.T) {
	t.Parallel()
	front, back, dir := cmdtest.FreePort(t), cmdtest.FreePort(t), t.TempDir()
	ca := issue(t, "authority", nil, time.Hour)
	cert := issue(t, "site", ca, time.Hour)
	site := strings.NewReplacer(
		"listen 443", "listen 127.0.0.1:"+front,
		"127.0.0.1:7777", "127.0.0.1:"+back,
		"/etc/letsencrypt/live/relay.example.com/fullchain.pem", cmdtest.WriteFile(t, "cert.pem", cert.certPEM),
		"/etc/letsencrypt/live/relay.example.com/privkey.pem", cmdtest.WriteFile(t, "key.pem", cert.keyPEM),
	).Replace(cmdtest.ReadFile(t, "nginx.conf"))
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		site += kind + "_temp_path .;\n"
	}
	config := "daemon off; master_process off; pid pid; events {} http { access_log off;\n" + site + "}"
	cmdtest.Start(t, cmdtest.Tool(t, "nginx", "-p", dir, "-e", "stderr", "-c", cmdtest.WriteFile(t, "nginx.conf", config))).AwaitPort(front)

	s := serve(t, t.TempDir(), "--behind-proxy", "--listen", "127.0.0.1:"+back, "--public", "127.0.0.1:"+front)
	assert.Regexp(t, `^stepwire://\w+@127\.0\.0\.1:`+front+`$`, s.url())
	cmd := checkCommandLine(t, s.url())
	cmd.Env = append(cmd.Env, "SSL_CERT_FILE="+cmdtest.WriteFile(t, "ca.pem", ca.certPEM))
	assert.True(t, checked(cmdtest.Start(t, cmd)).OK)

	s.Kill()
	cmd = checkCommandLine(t, s.url())
	cmd.Env = append(cmd.Env, "SSL_CERT_FILE="+cmdtest.WriteFile(t, "ca.pem", ca.certPEM))
	assert.Contains(t, checked(cmdtest.Start(t, cmd)).Advice, "reverse proxy")
}

func TestUDPReachesARelayWhoseTCPIsOnAnotherAddress(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "--udp-listen", "127.0.0.2:"+cmdtest.FreePort(t), "--udp-public", "127.0.0.2")
	for path, carriers := range map[session.Path][]session.Carrier{
		session.UDP:    nil,
		session.DTLS:   {dtls.New(dtls.Options{})},
		session.WebRTC: {webrtc.New(webrtc.Options{})},
	} {
		conn, err := relay.Probe(t.Context(), s.url(), session.DialOptions{Options: session.Options{Carriers: carriers}, Path: path, Timeout: cmdtest.Patience})
		require.NoError(t, err)
		s.awaitMetric(`stepwire_connections{path="`+string(path)+`"}`, 1)
		conn.Abort()
	}
}

func TestSystemdAcceptsTheUnitAndRatesItSafe(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	unit := cmdtest.WriteFile(t, "stepwire-relay.service", strings.ReplaceAll(cmdtest.ReadFile(t, "stepwire-relay.service"), "/usr/local/bin/relay", self))
	verify := cmdtest.Start(t, cmdtest.Tool(t, "systemd-analyze", "verify", unit))
	verify.Succeed()
	assert.NotContains(t, verify.Stderr(), "stepwire-relay.service", "a setting that systemd ignores is only a warning")
	cmdtest.Start(t, cmdtest.Tool(t, "systemd-analyze", "security", "--offline=true", "--threshold=20", unit)).Succeed()
}

func TestTheUnitRestartsARelayThatCrashes(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	s.Signal(syscall.SIGQUIT) // which Go treats as it does a panic
	unit := cmdtest.ReadFile(t, "stepwire-relay.service")
	assert.Contains(t, unit, "\nRestart=always\n")
	assert.NotRegexp(t, fmt.Sprintf(`(?m)^RestartPreventExitStatus=.*\b%d\b`, s.Wait()), unit)
	assert.NotContains(t, unit+cmdtest.ReadFile(t, "..", "..", "docs", "relay.md"), "%"+"d", "it needs systemd 251")
}

func TestALogThatIsNotReadStopsNothing(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"stuck":  `exec 3<>"$0"; dd if=/dev/zero of="$0" bs=1 oflag=nonblock 2>/dev/null; exec "$@" >&3 2>&3`,
		"closed": `exec 3<>"$0" 4>"$0" 3<&-; exec "$@" >&4 2>&4`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, pipe, admin := t.TempDir(), filepath.Join(t.TempDir(), "log"), cmdtest.FreePort(t)
			require.NoError(t, syscall.Mkfifo(pipe, 0o600))
			inner := serveCommandLine(t, dir, "--admin", "127.0.0.1:"+admin)
			cmd := cmdtest.Tool(t, "sh", append([]string{"-c", script, pipe}, inner.Args...)...)
			cmd.Env = inner.Env
			s := &server{Process: cmdtest.Start(t, cmd), admin: "http://127.0.0.1:" + admin}
			s.AwaitPort(admin)
			s.Await("readiness", s.ready)

			_, err := join(t, run(t, "invite", "--state-dir", dir).Succeed(), relay.JoinOptions{Room: "friday", Rules: duel})
			require.NoError(t, err)
			if name == "closed" {
				s.awaitMetric("stepwire_log_lines_dropped_total", 1)
			}
			s.Signal(syscall.SIGTERM)
			s.Succeed()
		})
	}
}

func TestTheUnitsCommandNotifiesSystemdAndKeepsTheKeyOutOfTheJournal(t *testing.T) {
	t.Parallel()
	socket := fmt.Sprintf("@stepwire-notify-%d", os.Getpid())
	systemd, err := net.ListenPacket("unixgram", socket)
	require.NoError(t, err)
	defer systemd.Close()
	notice := func() string {
		require.NoError(t, systemd.SetDeadline(time.Now().Add(cmdtest.Patience)))
		buf := make([]byte, 64)
		n, _, err := systemd.ReadFrom(buf)
		require.NoError(t, err)
		return string(buf[:n])
	}

	dir := filepath.Join(t.TempDir(), "stepwire")
	line := regexp.MustCompile(`(?m)^ExecStart=\S+ (.*)$`).FindStringSubmatch(cmdtest.ReadFile(t, "stepwire-relay.service"))[1]
	cmd := relayCommand(t, strings.Fields(strings.ReplaceAll(line, "${STATE_DIRECTORY}", dir))...)
	cmd.Env = append(cmd.Env, "NOTIFY_SOCKET="+socket, "STEPWIRE_RELAY_LISTEN=127.0.0.1:0", "STEPWIRE_RELAY_ADMIN=127.0.0.1:0")
	s := listening(cmdtest.Start(t, cmd))
	assert.Equal(t, "READY=1", notice())
	assert.True(t, checkRelay(t, run(t, "invite", "--state-dir", dir).Succeed()).OK)

	s.Signal(syscall.SIGTERM)
	assert.Equal(t, "STOPPING=1", notice())
	assert.NotContains(t, s.Succeed()+s.Stderr(), strings.TrimSpace(cmdtest.ReadFile(t, dir, "keys", "access.key")))
}
