package settings

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type grammar struct {
	Serve Serve `cmd:""`
	Token struct {
		State
		TokenKey string
	} `cmd:""`

	environ []string
}

func (g *grammar) BeforeResolve(ctx *kong.Context) error { return UseEnvironment(ctx, g.environ) }

func parse(line string, environ ...string) (*grammar, error) {
	g := &grammar{environ: environ}
	_, err := kong.Must(g).Parse(strings.Fields(line))
	return g, err
}

func serve(t *testing.T, flags string, environ ...string) Serve {
	t.Helper()
	g, err := parse("serve "+flags, environ...)
	require.NoError(t, err)
	return g.Serve
}

func TestDefaultsKeepTheAdminPortOnLoopback(t *testing.T) {
	s := serve(t, "")
	assert.Equal(t, ":7777", s.Listen.String())
	assert.Equal(t, "127.0.0.1:7778", s.Admin.String())
	assert.Equal(t, "key", s.Mode)
	assert.False(t, s.BehindProxy)
}

func TestEveryFlagIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/relay-settings.md")
	require.NoError(t, err)
	for _, flag := range kong.Must(new(Serve), kong.NoDefaultHelp()).Model.Flags {
		assert.True(t, strings.Contains(string(manual), "| `--"+flag.Name+"` |"), flag.Name)
	}
}

func TestAFlagWinsOverItsVariable(t *testing.T) {
	s := serve(t, "--max-rooms 5 --origin a.example --hide-key=false",
		"STEPWIRE_RELAY_MAX_ROOMS=many", "STEPWIRE_RELAY_ORIGIN=b.example", "STEPWIRE_RELAY_HIDE_KEY=true")
	assert.Equal(t, Count(5), s.MaxRooms)
	assert.Equal(t, []Origin{"a.example"}, s.Origins)
	assert.False(t, s.HideKey)
}

func TestVariablesSupplyEveryKindOfSetting(t *testing.T) {
	s := serve(t, "", "STEPWIRE_RELAY_LISTEN=127.0.0.1:9\r", "STEPWIRE_RELAY_ACCESS=token", "STEPWIRE_RELAY_HIDE_KEY=1",
		"STEPWIRE_RELAY_ORIGIN=https://A.example/, *.b.example", "STEPWIRE_RELAY_MAX_SNAPSHOT=2 MiB", "STEPWIRE_RELAY_IDLE_ROOM=90s",
		"STEPWIRE_RELAY_ADMIN=off", "STEPWIRE_RELAY_GRACE=")
	assert.Equal(t, "127.0.0.1:9", s.Listen.String())
	assert.Equal(t, "token", s.Mode)
	assert.True(t, s.HideKey)
	assert.Equal(t, []Origin{"https://a.example", "*.b.example"}, s.Origins)
	assert.Equal(t, Size(2<<20), s.MaxSnapshot)
	assert.Equal(t, Span(90*time.Second), s.IdleRoom)
	assert.True(t, s.Admin.Off)
	assert.Equal(t, 5*time.Second, s.Grace, "an empty variable is unset")
}

func TestOtherCommandsTakeOnlyTheStateDirectoryFromTheEnvironment(t *testing.T) {
	dir := t.TempDir()
	g, err := parse("token", "STEPWIRE_RELAY_STATE_DIR="+dir, "STEPWIRE_RELAY_TOKEN_KEY=a.pub,b.pub")
	require.NoError(t, err)
	assert.Equal(t, Path(dir), g.Token.StateDir)
	assert.Empty(t, g.Token.TokenKey)
}

func TestAWrongVariableIsRefusedByName(t *testing.T) {
	for entry, want := range map[string]string{
		"STEPWIRE_RELAY_ACESS=hunter2":   "unknown setting STEPWIRE_RELAY_ACESS in the environment; did you mean STEPWIRE_RELAY_ACCESS?",
		"STEPWIRE_REDIS=hunter2":         "did you mean STEPWIRE_RELAY_REDIS?",
		"STEPWIRE_RLEAY_PUBLIC=hunter2":  "did you mean STEPWIRE_RELAY_PUBLIC?",
		"stepwire_relay_listen=hunter2":  "did you mean STEPWIRE_RELAY_LISTEN?",
		"STEPWIRE_RELAY_PORT=7777":       "unknown setting STEPWIRE_RELAY_PORT",
		"STEPWIRE_RELAY_MAX_ROOMS=0":     "from STEPWIRE_RELAY_MAX_ROOMS",
		"STEPWIRE_RELAY_HIDE_KEY=maybe":  "from STEPWIRE_RELAY_HIDE_KEY",
		"STEPWIRE_RELAY_ACCESS=open":     "--access must be one of",
		"STEPWIRE_RELAY_TLS_KEY=key.pem": "(STEPWIRE_RELAY_TLS_KEY) needs --tls-cert",
	} {
		_, err := parse("serve", entry)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestVariablesOfOtherProgramsAreLeftAlone(t *testing.T) {
	serve(t, "", "STEPWIRE_SEEDS=9", "STEPWIRE_REQUIRE_TOOLS=1", "LISTEN=x",
		"STEPWIRE_RELAY_SERVICE_HOST=10.0.0.1", "STEPWIRE_RELAY_SERVICE_PORT=7777",
		"STEPWIRE_RELAY_PORT=tcp://10.0.0.1:7777", "STEPWIRE_RELAY_PORT_7777_UDP_ADDR=10.0.0.1")
}

func TestAWrongFlagIsRefusedByName(t *testing.T) {
	for _, flags := range []string{
		"--listen 127.0.0.1", "--public https://a.example", "--admin :99999", "--origin a.example/game", "--acme 203.0.113.7:443", "--acme 203.0.113", "--acme 192.168.1.2", "--acme 0.0.0.0",
		"--max-memory 512", "--max-memory lots", "--max-lateness=-1ms",
		"--max-rooms=-1", "--max-snapshot 1025MiB", "--bytes-per-second 2GiB", "--max-snapshot 1.5MiB", "--bytes-per-second 9bits", "--idle-room 10", "--seat-hold 0s",
		"--grace=-1s", "--gather=-1ms", "--gather 11ms", "--gather 1", "--dscp 64", "--dscp=-1", "--log-level loud", "--log-format xml", "--behind-proxy", "--acme-email a@example.com",
		"--acme-directory http://ca.example --acme a.example", "--acme a.example --tls-cert c", "--acme a.example --public b.example",
		"--redis redis://a --redis-file b", "--lisen :1", "--state-dir=", "--record=", "--record-quota 1GiB", "--record-quota 0 --record d", "--record-quota 99999999TiB --record d",
	} {
		_, err := parse("serve " + flags)
		name, _, _ := strings.Cut(strings.Fields(flags)[0], "=")
		assert.ErrorContains(t, err, name)
	}
}

func TestBehindAProxyOnlyUDPFacesTheNetwork(t *testing.T) {
	s := serve(t, "--behind-proxy --public relay.example")
	assert.Equal(t, "127.0.0.1:7777", s.Listen.String())
	assert.Equal(t, ":7777", s.UDPListen.String())
	assert.Equal(t, "relay.example:443", s.Public.String())
}

func TestACMETakesPort80UnlessPlayersUse443(t *testing.T) {
	s := serve(t, "--acme Relay.Example")
	assert.Equal(t, "relay.example", s.Public.Host)
	assert.Equal(t, ":80", s.ACMEHTTP.String())
	assert.False(t, s.ACMEHTTP.Off)
	assert.True(t, serve(t, "--acme relay.example --listen :443").ACMEHTTP.Off)
	assert.True(t, serve(t, "--acme relay.example --public relay.example:443").ACMEHTTP.Off)
	assert.True(t, serve(t, "--acme relay.example --acme-http off").ACMEHTTP.Off)
}

func TestAnOriginIsSpelledAsABrowserSendsIt(t *testing.T) {
	for typed, want := range map[string]Origin{
		"https://BÜCHER.example/": "https://xn--bcher-kva.example",
		"*.пример.рф:8443":        "*.xn--e1afmkfd.xn--p1ai:8443",
		"straße.example":          "xn--strae-oqa.example",
		"http://::1":              "http://[::1]",
		"[::1]:8080":              "[::1]:8080",
	} {
		assert.Equal(t, []Origin{want}, serve(t, "--origin "+typed).Origins)
	}
}

func TestACMETakesAnIPAddress(t *testing.T) {
	assert.Equal(t, "203.0.113.7", serve(t, "--acme 203.0.113.7").Public.Host)
	assert.Equal(t, "[2001:db8::7]:443", serve(t, "--acme [2001:DB8:0::7] --public [2001:db8::7]:443").Public.String())
	assert.Equal(t, "10.0.0.7", serve(t, "--acme 10.0.0.7 --acme-directory https://ca.internal").Public.Host)
}

func FuzzAVariableMeansWhatItsFlagDoes(f *testing.F) {
	flags := kong.Must(new(Serve), kong.NoDefaultHelp()).Model.Flags
	for i := range flags {
		f.Add(uint8(i), []string{"12", "16 MiB", "1m30s", "https://*.a.example/", "[::1]:7"}[i%5])
	}
	f.Fuzz(func(t *testing.T, index uint8, value string) {
		name := flags[int(index)%len(flags)].Name
		fromVariable, variableErr := parse("serve", variable(name)+"="+value)
		value = strings.TrimSpace(value)
		if value == "" {
			require.NoError(t, variableErr)
			return
		}
		var fromFlag grammar
		_, flagErr := kong.Must(&fromFlag).Parse([]string{"serve", "--" + name + "=" + value})
		require.Equal(t, flagErr == nil, variableErr == nil, "--%s=%q: %v; %v", name, value, flagErr, variableErr)
		if flagErr == nil {
			assert.Equal(t, fromFlag.Serve, fromVariable.Serve)
		}
	})
}

func FuzzASizeIsItsNumberTimesItsUnit(f *testing.F) {
	f.Add("1024 MiB")
	f.Add("9kb")
	f.Fuzz(func(t *testing.T, text string) {
		var size Size
		if size.UnmarshalText([]byte(text)) != nil {
			return
		}
		number, err := strconv.Atoi(regexp.MustCompile(`^\d+`).FindString(text))
		require.NoError(t, err)
		assert.Zero(t, int(size)%number)
		assert.Contains(t, []int{1, 1e3, 1 << 10, 1e6, 1 << 20, 1e9, 1 << 30}, int(size)/number)
	})
}
