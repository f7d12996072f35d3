package keycheck

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
)

var (
	start    = time.Unix(1e9, 0)
	clusters = Prints{Ticket: "t", Access: "a", Tokens: []string{"x", "y"}}
	other    = Prints{Ticket: "T", Access: "a"}
)

func newJudge() *Judge { return &Judge{ListingTTL: time.Second, Patience: time.Minute} }

func TestWhichKeysKeepANewcomerOut(t *testing.T) {
	for _, c := range []struct {
		own  Prints
		want string
	}{
		{clusters, ""},
		{Prints{Ticket: "t"}, ""},
		{Prints{Ticket: "t", Access: "a", Tokens: []string{"y", "z"}}, ""},
		{other, "it has another ticket key$"},
		{Prints{Ticket: "t", Access: "A"}, "it has another access key$"},
		{Prints{Ticket: "t", Access: "a", Tokens: []string{"z"}}, "it has another token key$"},
		{Prints{Ticket: "T", Access: "A"}, "it has another ticket key, and another access key$"},
	} {
		j := newJudge()
		assert.False(t, j.Decide(start, c.own, &clusters, true))
		if c.want == "" {
			assert.Equal(t, Member, j.Standing(), c.own)
		} else {
			assert.Regexp(t, c.want, j.Err())
		}
	}
}

func TestAMemberMayRotateItsTokenKeys(t *testing.T) {
	j := newJudge()
	j.Decide(start, clusters, &clusters, true)
	j.Decide(start, Prints{Ticket: "t", Access: "a", Tokens: []string{"z"}}, &clusters, true)
	assert.Equal(t, Member, j.Standing())
}

func TestNewKeysAreTakenOnceTheOldRelaysAreGone(t *testing.T) {
	assert.True(t, newJudge().Decide(start, other, nil, true), "relays of the first release store no keys")
	assert.True(t, newJudge().Decide(start, other, &clusters, false))

	j := newJudge()
	j.Decide(start, other, &clusters, true)
	assert.True(t, j.Decide(start.Add(time.Second), other, &clusters, false), "it saw only a dead relay's listing")

	j = newJudge()
	j.Decide(start, other, &clusters, true)
	j.Decide(start.Add(2*time.Second), other, &clusters, true)
	assert.False(t, j.Decide(start.Add(time.Minute), other, &clusters, false), "the others may be restarting")
	assert.False(t, j.Decide(start.Add(time.Minute), other, nil, false), "and so may the store")
	assert.Equal(t, Outsider, j.Standing())
	assert.True(t, j.Decide(start.Add(2*time.Minute), other, &clusters, false))
}

const golden = `{"ticket":"1cc3cf7c","access":"ec9837e5"}`

func TestFingerprintsAreStoredLikeTheirGoldenCopy(t *testing.T) {
	assert.JSONEq(t, golden, PrintsOf(auth.TicketKey{1}, "key", nil).Encode())
}

func FuzzParse(f *testing.F) {
	f.Add(golden)
	f.Fuzz(func(t *testing.T, text string) {
		if p := Parse(text); p != nil {
			require.Equal(t, p.Encode(), Parse(p.Encode()).Encode())
		}
	})
}
