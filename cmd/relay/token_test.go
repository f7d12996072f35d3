package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

var duel = lockstep.Rules{Seats: 2, InputSize: 1}

func join(t *testing.T, url string, opts relay.JoinOptions) (*relay.Client, error) {
	t.Helper()
	opts.Dial.Timeout = cmdtest.Patience
	client, err := relay.Join(t.Context(), url, opts)
	if err == nil {
		t.Cleanup(client.Abort)
	}
	return client, err
}

func TestWithTokensOnlyATokenOpensItsOwnSeatAndNothingElse(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := serve(t, dir, "--access", "token")
	assert.Empty(t, s.invite.Key)
	assert.Equal(t, s.url(), run(t, "invite", "--state-dir", dir).Succeed())
	keyed := s.invite
	keyed.Key = strings.TrimSpace(cmdtest.ReadFile(t, dir, "keys", "access.key"))
	_, err := join(t, keyed.String(), relay.JoinOptions{Room: "friday", Rules: duel})
	require.ErrorIs(t, err, session.ErrBadKey)

	mint := func(player string) string {
		return run(t, "token", "--state-dir", dir, "--room", "friday", "--player", player, "--seat", "1",
			"--rules", `{"seats": 2, "input_size": 1}`).Succeed()
	}
	token := mint("p1")
	_, err = join(t, s.url(), relay.JoinOptions{Token: token, Room: "saturday"})
	require.ErrorIs(t, err, relay.ErrForbidden)
	client, err := join(t, s.url(), relay.JoinOptions{Token: token})
	require.NoError(t, err)
	assert.Equal(t, lockstep.Seats(1), client.Seats())
	assert.Empty(t, client.Rules().Diff(duel))

	_, err = join(t, s.url(), relay.JoinOptions{Token: mint("p2")})
	assert.ErrorIs(t, err, relay.ErrSeatTaken)
}

func TestARelayWithAnAudienceAdmitsOnlyTokensMeantForIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := serve(t, dir, "--token-audience", "production")
	use := func(flags ...string) error {
		token := run(t, append([]string{"token", "--state-dir", dir, "--room", "r", "--player", "p"}, flags...)...).Succeed()
		_, err := join(t, s.url(), relay.JoinOptions{Token: token, Rules: duel})
		return err
	}
	assert.ErrorIs(t, use(), relay.ErrBadToken)
	assert.ErrorContains(t, use("--token-audience", "staging"), `must name "production"`)
	assert.NoError(t, use("--token-audience", "production"))
}

func TestTheManualsBackendsMintTokensThatGetIn(t *testing.T) {
	t.Parallel()
	manual := cmdtest.ReadFile(t, "..", "..", "docs", "relay-tokens.md")
	for language, c := range map[string]struct{ program, script, makeKeys, trusted string }{
		"python": {"python3", "mint.py", "openssl rand -hex 32 > backend.key", "backend.key"},
		"js":     {"node", "mint.mjs", "openssl genpkey -algorithm ed25519 -out backend.pem\nopenssl pkey -in backend.pem -pubout -out backend.pub", "backend.pub"},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			require.Contains(t, manual, c.makeKeys)
			script := cmdtest.WriteFile(t, c.script, regexp.MustCompile("(?s)```" + language + "\r?\n(.*?)```").FindStringSubmatch(manual)[1])
			cmdtest.Tool(t, "openssl")
			keys, mint := cmdtest.Tool(t, "sh", "-ec", c.makeKeys), cmdtest.Tool(t, c.program, script)
			keys.Dir, mint.Dir = filepath.Dir(script), filepath.Dir(script)
			cmdtest.Start(t, keys).Succeed()

			s := serve(t, t.TempDir(), "--access", "token", "--token-key", filepath.Join(keys.Dir, c.trusted))
			client, err := join(t, s.url(), relay.JoinOptions{Token: cmdtest.Start(t, mint).Succeed(), Rules: duel})
			require.NoError(t, err)
			assert.Equal(t, "friday", client.Room())
			assert.Equal(t, lockstep.Seats(1), client.Seats())
		})
	}
}

func TestEveryRuleIsInTheManual(t *testing.T) {
	manual := cmdtest.ReadFile(t, "..", "..", "docs", "relay-tokens.md")
	text, err := json.Marshal(lockstep.Rules{
		Seats: 2, InputSize: 1, Buttons: []byte{1}, Late: lockstep.Wait, InputScale: 1, InputOffset: 1, Desync: lockstep.Repair,
	}.WithDefaults())
	require.NoError(t, err)
	var fields map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(text, &fields))
	require.Len(t, fields, reflect.TypeFor[lockstep.Rules]().NumField())
	for name := range fields {
		assert.True(t, strings.Contains(manual, "`"+name+"`"), name)
	}
}

func TestTokenKeysRotateWithoutARestart(t *testing.T) {
	t.Parallel()
	blue, green := cmdtest.WriteFile(t, "blue.key", strings.Repeat("b", 32)+"\r\n"), cmdtest.WriteFile(t, "green.key", "\ufeff"+strings.Repeat("g", 32))
	s := serve(t, t.TempDir(), "--access", "token", "--token-key", blue, "--token-key", green)
	mint := func(key string) string {
		return run(t, "token", "--token-key", key, "--room", "r", "--player", "p").Succeed()
	}
	accepts := func(token string) bool { return checkRelay(t, s.url(), "--token", token).OK }
	old := mint(blue)
	assert.True(t, accepts(old))

	require.NoError(t, os.WriteFile(blue, []byte(strings.Repeat("n", 32)), 0o600))
	s.awaitLog("reloaded")
	assert.False(t, accepts(old))
	assert.True(t, accepts(mint(blue)))
	assert.True(t, accepts(mint(green)))
}

func TestATokenForNoRoomHasOnlyItsGrants(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := serve(t, dir, "--access", "token")
	token := run(t, "token", "--state-dir", dir, "--player", "ann", "--grant", "quick,list", "--tag", strings.Repeat("x", maxTag)).Succeed()
	_, err := join(t, s.url(), relay.JoinOptions{Mode: relay.QuickMatch, Rules: duel, Token: token})
	require.NoError(t, err)
	_, err = relay.List(t.Context(), s.url(), relay.ListOptions{Token: token, Dial: session.DialOptions{Timeout: cmdtest.Patience}})
	require.NoError(t, err)
	_, err = join(t, s.url(), relay.JoinOptions{Mode: relay.Create, Rules: duel, Token: token})
	assert.ErrorIs(t, err, relay.ErrForbidden)
}

func TestATokenThatNoRelayWouldAdmitIsNotMinted(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{
		{"--ttl", "0s"}, {"--seat", "64"}, {"--role", "referee"}, {"--seat", "0", "--role", "spectator"},
		{"--rules", `{"seat": 2}`}, {"--rules", `{"seats": 99}`}, {"--seat", "2", "--rules", `{"seats": 2}`},
		{"--rules", `{"seats": 2} x`}, {"--seat", "1", "--seat", "1"},
		{"--rules", ""}, {"--rules", " "}, {"--rules", "{}"}, {"--rules", "null"}, {"--token-audience", ""},
		{"--room", "friday\r"}, {"--room", "caf\xe9"}, {"--player", "a\tb"}, {"--ttl", "-1m"},
		{"--grant", "everything"}, {"--tag", strings.Repeat("x", maxTag+1)},
		{"--room", ""}, {"--player", ""}, {"--room", strings.Repeat("x", maxName+1)}, {"--player", strings.Repeat("x", maxName+1)},
	} {
		var stderr strings.Builder
		status := app.Run(t.Context(), append([]string{"token", "--state-dir", t.TempDir(), "--room", "r", "--player", "p"}, flags...), t.Output(), &stderr)
		assert.Equal(t, 2, status, flags)
		assert.Contains(t, stderr.String(), flags[0])
	}
}

func TestTheLongestNameThatIsMintedIsTheLongestThatIsAdmitted(t *testing.T) {
	t.Parallel()
	dir, name := t.TempDir(), strings.Repeat("x", maxName)
	s := serve(t, dir)
	_, err := join(t, s.url(), relay.JoinOptions{Token: run(t, "token", "--state-dir", dir, "--room", name, "--player", name).Succeed(), Rules: duel})
	require.NoError(t, err)
	_, err = join(t, s.url(), relay.JoinOptions{Room: name + "x", Rules: duel})
	assert.ErrorIs(t, err, relay.ErrBadRequest)
}

func FuzzRulesThatPassCanGoIntoAToken(f *testing.F) {
	f.Add(`{"seats": 2, "input_size": 1, "buttons": "/w==", "late": "wait"}`)
	f.Fuzz(func(t *testing.T, text string) {
		seats, err := seatsUnder(&text)
		if err != nil {
			return
		}
		_, err = json.Marshal(json.RawMessage(text))
		assert.NoError(t, err)
		assert.True(t, seats >= 1 && seats <= lockstep.MaxSeats)
	})
}
