package relay_test

import (
	"errors"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

func TestEveryCodeThatCanEndALoginHasASentence(t *testing.T) {
	unknown := relay.Explain(errors.New("secret"))
	assert.NotContains(t, unknown, "secret")
	assert.Empty(t, relay.Explain(nil))

	declaration := regexp.MustCompile(`Err\w+ +(?:session\.)?Code = "([\w-]+)"`)
	clientsOwnBusiness := map[session.Code]bool{"moved": true, "start-over": true, "page": true}
	for _, file := range []string{"errors.go", "internal/proto/codes.go", "../session/errors.go"} {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		found := declaration.FindAllSubmatch(source, -1)
		require.NotEmpty(t, found, file)
		for _, match := range found {
			code := session.Code(match[1])
			sentence := relay.Explain(&session.RefusedError{Code: code, Reason: "secret"})
			assert.Equal(t, clientsOwnBusiness[code], sentence == unknown, "add %s to explain.go", code)
			assert.Regexp(t, `^[A-Z][\w ,.'-]+\.$`, sentence)
			assert.NotContains(t, sentence, "secret")
		}
	}
}

func TestWhatAPlayerIsTold(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	told := func(url string, opts relay.JoinOptions) string { return relay.Explain(w.try(url, opts).err) }
	friday := relay.JoinOptions{Room: "friday", Rules: duel, Reconnect: time.Second}
	friday.Dial.ResumeWindow = time.Second
	player := w.join(n.url(), friday)

	assert.Equal(t, "There is no room with that name or code. Check it and try again.", told(n.url(), relay.JoinOptions{Room: "code-AZZZZZ"}))
	assert.Contains(t, told("stepwire:/", friday), "invite is incomplete")
	n.host.SetFaults(netsim.Blackout())
	assert.Contains(t, told(n.url(), friday), "Check your connection")
	n.host.SetFaults(netsim.Faults{})
	n.host.Crash()
	assert.Contains(t, told(n.url(), friday), "cannot be reached")
	player.fails(time.Minute, relay.ErrRelayLost)
	assert.Equal(t, "The connection to the server was lost.", relay.Explain(player.err))
}
