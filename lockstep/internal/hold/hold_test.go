package hold

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestALedgerChargesEachOfAMembersSeats(t *testing.T) {
	l := Ledger{Seats: 3, Limit: 2500 * time.Millisecond}
	l.Used = l.Charge(0b011, time.Second)
	l.Used = l.Charge(0b010, time.Minute)
	l.Used = l.Charge(0, 2*time.Second)
	assert.Equal(t, []time.Duration{time.Second, 3 * time.Second, 0, 2 * time.Second}, l.Used)
	assert.Equal(t, 1500*time.Millisecond, l.Left(0b101))
	assert.Equal(t, 500*time.Millisecond, l.Left(0))
	assert.Zero(t, l.Left(0b011))
	assert.EqualValues(t, 0b010, l.Spent(0b111))
}

func TestAMeterBlamesWhoeverWasMissingWhileTheTimeWasLost(t *testing.T) {
	var m Meter
	culprits, _ := m.Read(time.Second, 0b10)
	assert.Zero(t, culprits)
	culprits, lost := m.Read(time.Second+Interval, 0b01)
	assert.EqualValues(t, 0b10, culprits)
	assert.Equal(t, Interval, lost)
	_, lost = m.Read(time.Minute, 0b01)
	assert.Equal(t, 2*Interval, lost, "the Sequencer's own pause is nobody's fault")
	culprits, _ = m.Read(time.Minute, 0)
	assert.Zero(t, culprits)
}
