package service

import (
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/relay"
)

func optionsFor(t *testing.T, flags string) relay.Options {
	var s service
	_, err := kong.Must(&s.settings).Parse(strings.Fields(flags))
	require.NoError(t, err)
	return s.options()
}

func TestEachLimitReachesItsOwnOption(t *testing.T) {
	opts := optionsFor(t, `--max-rooms 1 --max-spectators 2 --max-snapshot 3 --seat-hold 4s --idle-room 5s --load-timeout 90s
		--max-connections 6 --logins-per-minute 7 --packets-per-second 8 --bytes-per-second 9 --resume-window 10s`)
	assert.Equal(t, relay.Limits{Rooms: 1, Spectators: 2, SnapshotBytes: 3, SeatHold: 4 * time.Second, IdleRoom: 5 * time.Second, LoadTimeout: 90 * time.Second}, opts.Limits)
	listen := opts.Listen
	assert.Equal(t, []int{6, 7, 8, 9}, []int{listen.MaxConns, listen.LoginsPerMinute, listen.PacketsPerSecond, listen.BytesPerSecond})
	assert.Equal(t, 10*time.Second, listen.ResumeWindow)
}

func TestPacketsAreMarkedOnlyOnRequest(t *testing.T) {
	assert.Zero(t, optionsFor(t, "").Listen.DSCP)
	assert.EqualValues(t, 46, optionsFor(t, "--dscp 46").Listen.DSCP)
}

func TestALatenessOfZeroIsOff(t *testing.T) {
	assert.Equal(t, 20*time.Millisecond, optionsFor(t, "--max-lateness 20ms").Limits.Lateness)
	assert.Negative(t, optionsFor(t, "--max-lateness 0").Limits.Lateness)
}

func TestAGatherOfZeroIsOff(t *testing.T) {
	assert.Equal(t, time.Millisecond, optionsFor(t, "").Listen.Gather)
	assert.Negative(t, optionsFor(t, "--gather 0").Listen.Gather)
}
