package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/cmd/relay/internal/check"
	"github.com/stepwire/stepwire/session"
)

func TestMain(m *testing.M) {
	cmdtest.Main(m, main, 16)
	removeBuilds()
}

// relayCommand returns a command line of the relay, free of the settings of
// whoever runs the tests.
func relayCommand(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := cmdtest.Self(t, args...)
	cmd.Env = slices.DeleteFunc(cmd.Env, func(entry string) bool {
		return strings.HasPrefix(entry, "STEPWIRE_RELAY_") || strings.HasPrefix(entry, "NOTIFY_SOCKET=")
	})
	cmd.Env = append(cmd.Env, "XDG_STATE_HOME="+t.TempDir())
	return cmd
}

func run(t *testing.T, args ...string) *cmdtest.Process {
	t.Helper()
	return cmdtest.Start(t, relayCommand(t, args...))
}

// serveCommandLine is "relay serve" on free loopback ports, unless flags differ.
func serveCommandLine(t *testing.T, stateDir string, flags ...string) *exec.Cmd {
	t.Helper()
	return relayCommand(t, append([]string{"serve", "--state-dir", stateDir, "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"}, flags...)...)
}

// server is a running "relay serve".
type server struct {
	*cmdtest.Process
	invite session.URL
	admin  string
}

func serve(t *testing.T, stateDir string, flags ...string) *server {
	t.Helper()
	return listening(cmdtest.Start(t, serveCommandLine(t, stateDir, flags...)))
}

// restart starts a relay in place of one that has ended. That one must have been
// given [fixedPort].
func (s *server) restart(stateDir string, flags ...string) *server {
	s.T.Helper()
	return serve(s.T, stateDir, append(flags, "--listen", s.invite.Host)...)
}

// fixedPort is the flag for a port that stays free while its relay is down.
func fixedPort(t *testing.T) string { return "--listen=127.0.0.1:" + cmdtest.FreePort(t) }

var adminLine = regexp.MustCompile(`serving admin.*(http://[^"\s]+)["\s]`)

func listening(p *cmdtest.Process) *server {
	p.T.Helper()
	p.Await("the relay to listen", func() bool {
		return strings.HasSuffix(p.Stdout(), "\n") && adminLine.MatchString(p.Stderr())
	})
	invite, err := session.ParseURL(p.Stdout())
	require.NoError(p.T, err)
	return &server{Process: p, invite: invite, admin: adminLine.FindStringSubmatch(p.Stderr())[1]}
}

func (s *server) url() string { return s.invite.String() }

func (s *server) get(path string) (status int, body string) {
	s.T.Helper()
	response, err := http.Get(s.admin + path)
	require.NoError(s.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(s.T, err)
	return response.StatusCode, string(text)
}

func (s *server) ready() bool {
	status, _ := s.get("/readyz")
	return status == http.StatusOK
}

// metric returns one series, named with its labels, or 0 if there is none.
func (s *server) metric(series string) float64 {
	s.T.Helper()
	_, text := s.get("/metrics")
	for line := range strings.Lines(text) {
		if value, found := strings.CutPrefix(line, series+" "); found {
			n, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
			require.NoError(s.T, err)
			return n
		}
	}
	return 0
}

func (s *server) awaitMetric(series string, atLeast float64) {
	s.T.Helper()
	s.Await(series, func() bool { return s.metric(series) >= atLeast })
}

func (s *server) awaitLog(text string) {
	s.T.Helper()
	s.Await("the log to say "+text, func() bool { return strings.Contains(s.Stderr(), text) })
}

func checkCommandLine(t *testing.T, url string, flags ...string) *exec.Cmd {
	t.Helper()
	return relayCommand(t, append([]string{"check", url, "--json", "--pings", "10", "--timeout", "30s"}, flags...)...)
}

func checkRelay(t *testing.T, url string, flags ...string) check.Report {
	t.Helper()
	return checked(cmdtest.Start(t, checkCommandLine(t, url, flags...)))
}

// checked returns the report of a "relay check", whose status must agree with it.
func checked(p *cmdtest.Process) (report check.Report) {
	p.T.Helper()
	status := p.Wait()
	require.NoError(p.T, json.Unmarshal([]byte(p.Stdout()), &report))
	require.Equal(p.T, map[bool]int{true: 0, false: 1}[report.OK], status)
	return report
}
