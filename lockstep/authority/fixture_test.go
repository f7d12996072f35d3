package authority_test

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/authority/internal/pipe"
)

// A body's position depends on every input and on their order.
type body struct {
	position, speed int32
	firstSteps      int
}

func (b *body) Step(input []byte, replay bool) {
	b.speed += int32(int8(input[0]))
	b.position += b.speed
	if !replay {
		b.firstSteps++
	}
}

func (b *body) Save(dst []byte) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(dst, uint32(b.position)), uint32(b.speed))
}

var errShortState = errors.New("a state has at least 8 bytes")

func (b *body) Load(state []byte) error {
	if len(state) < 8 {
		return errShortState
	}
	b.position, b.speed = int32(binary.BigEndian.Uint32(state)), int32(binary.BigEndian.Uint32(state[4:]))
	return nil
}

// A duo is a host and one client, joined by pipes that the test empties.
type duo struct {
	t                testing.TB
	host             *authority.Host
	seat             *authority.Seat
	client           *authority.Client
	truth, predicted body
	down, up         pipe.Pipe
	tick             lockstep.Tick
	input            []byte

	padding  []byte // follows the body in each state
	seen     map[lockstep.Tick][]byte
	restarts int
}

func newDuo(t testing.TB, config authority.HostConfig) *duo {
	return newDuoWith(t, config, authority.ClientConfig{})
}

// newDuoWith adds the duo's own hooks to those of a client.
func newDuoWith(t testing.TB, config authority.HostConfig, client authority.ClientConfig) *duo {
	config.InputSize, config.PublishEvery = max(config.InputSize, 1), max(config.PublishEvery, 1)
	d := &duo{t: t, input: make([]byte, config.InputSize), seen: map[lockstep.Tick][]byte{}}
	var err error
	d.host, err = authority.NewHost(config)
	require.NoError(t, err)
	d.seat = d.host.Join(&d.down, func(dst []byte) []byte { return append(d.truth.Save(dst), d.padding...) })
	client.InputSize = config.InputSize
	client.OnState = func(tick lockstep.Tick, state []byte) { d.seen[tick] = append([]byte{}, state...) }
	client.OnRestart = func() { d.restarts++ }
	d.client, err = authority.NewClient(&d.up, &d.predicted, client)
	require.NoError(t, err)
	return d
}

// press makes the client step once for each input, with every byte set to it.
func (d *duo) press(inputs ...byte) {
	for _, input := range inputs {
		for i := range d.input {
			d.input[i] = input
		}
		require.NoError(d.t, d.client.Step(d.input))
	}
}

func (d *duo) upload()   { require.NoError(d.t, d.up.Drain(d.seat)) }
func (d *duo) download() { require.NoError(d.t, d.down.Drain(d.client)) }

// step runs ticks on the host, and returns the inputs that it applied.
func (d *duo) step(ticks int) (applied []byte) {
	for range ticks {
		if input, status := d.seat.Next(); status != lockstep.Absent {
			d.truth.Step(input, false)
			applied = append(applied, input[0])
		}
		require.NoError(d.t, d.host.Publish(d.tick))
		d.tick++
	}
	return applied
}

func upTo(n int) []byte {
	inputs := make([]byte, n)
	for i := range inputs {
		inputs[i] = byte(i + 1)
	}
	return inputs
}
