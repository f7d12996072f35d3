package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/relay/internal/check"
	"github.com/stepwire/stepwire/session"
)

// relayCommand returns a command line of the relay, free of the settings of
// whoever runs the tests.
func relayCommand(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(self, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "STEPWIRE_RELAY_") || strings.HasPrefix(entry, "NOTIFY_SOCKET=")
	})
	cmd.Env = append(cmd.Env, asRelay+"=1", "XDG_STATE_HOME="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
	return cmd
}

func run(t *testing.T, args ...string) *process {
	t.Helper()
	return start(t, relayCommand(t, args...))
}

// serveCommandLine is "relay serve" on free loopback ports, unless flags differ.
func serveCommandLine(t *testing.T, stateDir string, flags ...string) *exec.Cmd {
	t.Helper()
	return relayCommand(t, append([]string{"serve", "--state-dir", stateDir, "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"}, flags...)...)
}

// server is a running "relay serve".
type server struct {
	*process
	invite session.URL
	admin  string
}

func serve(t *testing.T, stateDir string, flags ...string) *server {
	t.Helper()
	return listening(start(t, serveCommandLine(t, stateDir, flags...)))
}

var adminLine = regexp.MustCompile(`serving admin.*(http://[^"\s]+)["\s]`)

func listening(p *process) *server {
	p.t.Helper()
	await(p.t, "the relay to listen", func() bool {
		require.True(p.t, p.running(), "the relay has ended")
		return strings.HasSuffix(p.stdout.String(), "\n") && adminLine.MatchString(p.stderr.String())
	})
	invite, err := session.ParseURL(p.stdout.String())
	require.NoError(p.t, err)
	return &server{process: p, invite: invite, admin: adminLine.FindStringSubmatch(p.stderr.String())[1]}
}

func (s *server) url() string { return s.invite.String() }

func (s *server) get(path string) (status int, body string) {
	s.t.Helper()
	response, err := http.Get(s.admin + path)
	require.NoError(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return response.StatusCode, string(text)
}

func (s *server) ready() bool {
	status, _ := s.get("/readyz")
	return status == http.StatusOK
}

// metric returns one series, named with its labels, or 0 if there is none.
func (s *server) metric(series string) float64 {
	s.t.Helper()
	_, text := s.get("/metrics")
	for line := range strings.Lines(text) {
		if value, found := strings.CutPrefix(line, series+" "); found {
			n, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
			require.NoError(s.t, err)
			return n
		}
	}
	return 0
}

func (s *server) awaitMetric(series string, atLeast float64) {
	s.t.Helper()
	await(s.t, series, func() bool { return s.metric(series) >= atLeast })
}

func (s *server) awaitLog(text string) {
	s.t.Helper()
	await(s.t, "the log to say "+text, func() bool { return strings.Contains(s.stderr.String(), text) })
}

func checkCommandLine(t *testing.T, url string, flags ...string) *exec.Cmd {
	t.Helper()
	return relayCommand(t, append([]string{"check", url, "--json", "--pings", "10", "--timeout", "30s"}, flags...)...)
}

func checkRelay(t *testing.T, url string, flags ...string) check.Report {
	t.Helper()
	return checked(start(t, checkCommandLine(t, url, flags...)))
}

// checked returns the report of a "relay check", whose status must agree with it.
func checked(p *process) (report check.Report) {
	p.t.Helper()
	status := p.wait()
	require.NoError(p.t, json.Unmarshal([]byte(p.stdout.String()), &report))
	require.Equal(p.t, map[bool]int{true: 0, false: 1}[report.OK], status)
	return report
}
