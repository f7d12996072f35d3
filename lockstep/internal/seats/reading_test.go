package seats

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

func TestAReadingFollowsAnOutageAtOnceAndFiguresSlowly(t *testing.T) {
	const ms = time.Millisecond
	var r Reading
	assert.True(t, r.Update(0, wire.Connection{RTT: 50 * ms, Path: "udp"}))
	assert.False(t, r.Update(time.Second, wire.Connection{RTT: 80 * ms, Path: "udp"}))
	assert.False(t, r.Update(time.Minute, wire.Connection{RTT: 54 * ms, Loss: 9, Path: "udp"}))
	assert.True(t, r.Update(time.Minute, wire.Connection{RTT: 80 * ms, Path: "udp"}))
	assert.True(t, r.Update(time.Minute, wire.Connection{RTT: 80 * ms, Path: "udp", CutOff: true}))
}
