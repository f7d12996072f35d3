package wire

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

func TestTheMessagesAboutARoomsPeopleParseToThemselves(t *testing.T) {
	roundTrip(t, Access{Host, true}, ParseAccess)
	roundTrip(t, ConnectionNews{2, Connection{true, MaxRTT, MaxLoss, "udp"}}, func(in *codec.Reader) ConnectionNews {
		return ParseConnectionNews(in, &testRules)
	})
	roundTrip(t, SpectatorNews{1 << 40, true, "eve"}, ParseSpectatorNews)
	roundTrip(t, SetLocked{true}, ParseSetLocked)
	roundTrip(t, KickSpectator{1 << 40}, ParseKickSpectator)
}

func TestOnlyAHostsLockOutlastsItsMatch(t *testing.T) {
	held := []time.Duration{time.Second}
	require.Equal(t, Memo{1, Unlocked, held, &HostPause{1}}, (&Memo{1, Unlocked, held, &HostPause{1}}).For(1))
	require.Equal(t, Memo{Match: 2}, (&Memo{1, Unlocked, held, &HostPause{1}}).For(2))
	require.Equal(t, Memo{Match: 2, Lock: Locked}, (&Memo{1, Locked, held, nil}).For(2))
}

func FuzzMemo(f *testing.F) {
	f.Add((&Memo{1, Locked, []time.Duration{0, time.Minute}, &HostPause{2}}).Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, ok := ParseMemo(data); ok {
			again, _ := ParseMemo(m.Append(nil))
			require.Equal(t, m, again)
		}
	})
}
