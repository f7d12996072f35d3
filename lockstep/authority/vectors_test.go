package authority_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/authority/entity"
	"github.com/stepwire/stepwire/lockstep/authority/internal/pipe"
)

type pet struct {
	x    byte
	name string
}

var pets = entity.Schema[pet]{
	Motion: entity.Component[pet]{
		Size:   1,
		Append: func(dst []byte, p *pet) []byte { return append(dst, p.x) },
		Decode: func(p *pet, src []byte) error { p.x = src[0]; return nil },
	},
	Components: []entity.Component[pet]{{
		Append: func(dst []byte, p *pet) []byte { return append(dst, p.name...) },
		Decode: func(p *pet, src []byte) error { p.name = string(src); return nil },
	}},
	Templates: map[entity.Template]func(entity.ID, *pet){7: nil},
}

// A zoo is a duo with entities too, which notes every message that it delivers.
type zoo struct {
	*duo
	world   *entity.World[pet]
	viewer  *entity.Viewer[pet]
	replica *entity.Replica[pet]
	heard   []string
}

func newZoo(t *testing.T) *zoo { return newZooOf(t, newDuo(t, eager)) }

func newZooOf(t *testing.T, d *duo) *zoo {
	z := &zoo{duo: d}
	var err error
	z.world, err = entity.NewWorld(pets)
	require.NoError(t, err)
	z.viewer, err = z.world.Join(&z.down, entity.ViewerConfig[pet]{
		Spawn:  func(entity.Template, *pet) error { return nil },
		Action: func(action []byte) error { return map[string]error{"no": errors.New("x")}[string(action)] },
	})
	require.NoError(t, err)
	z.replica, err = entity.NewReplica(&z.up, pets, entity.ReplicaConfig[pet]{})
	require.NoError(t, err)
	return z
}

func (z *zoo) exchange() {
	deliver := func(p *pipe.Pipe, from string, a, b pipe.Receiver) {
		for _, m := range p.Take() {
			delivery := map[bool]string{true: "reliable", false: "unreliable"}[m.Reliable]
			z.heard = append(z.heard, fmt.Sprintf("%d | %s | %s: % x", m.Channel, from, delivery, m.Data))
			require.NoError(z.t, errors.Join(m.To(a), m.To(b)))
		}
	}
	deliver(&z.down, "host", z.client, z.replica)
	deliver(&z.up, "client", z.seat, z.viewer)
}

func (z *zoo) publish(tick lockstep.Tick) {
	require.NoError(z.t, z.world.Publish(tick))
	z.exchange()
}

// documented returns the vectors of the manual, each with the route that it gives their kind.
func documented(t *testing.T) (messages []string) {
	page, err := os.ReadFile("../../docs/authority-protocol.md")
	require.NoError(t, err)
	for _, vector := range regexp.MustCompile("(?m)^\\| (\\w+) \\| `0(\\d)(.*?)` \\|").FindAllSubmatch(page, -1) {
		route := regexp.MustCompile(fmt.Sprintf(`\| %s \| %s \| (\d \| \w+ \| \w+)`, vector[2], vector[1])).FindSubmatch(page)
		require.NotNil(t, route, "%s", vector[0])
		messages = append(messages, fmt.Sprintf("%s: 0%s%s", route[1], vector[2], vector[3]))
	}
	return messages
}

// Every later version must send and understand these bytes.
func TestGoldenMessages(t *testing.T) {
	z := newZoo(t)
	z.press(5, 5)
	z.exchange()
	z.tick = 300
	z.step(1)
	z.seat.Restart()
	z.step(1)
	z.exchange()
	z.press(9)
	z.exchange()
	assert.Equal(t, []byte{9}, z.step(1))
	z.down.Take()

	id, err := z.world.Spawn(7, pet{2, "a"})
	require.NoError(t, err)
	z.publish(9)
	z.world.Edit(id).x = 3
	z.publish(10)
	z.world.Edit(id).name = "bc"
	z.publish(11)
	assert.Equal(t, &pet{3, "bc"}, z.replica.Get(id))

	for _, action := range []string{"go", "no"} {
		_, err = z.replica.Request([]byte(action))
		require.NoError(t, err)
	}
	_, err = z.replica.Spawn(7, pet{x: 4})
	require.NoError(t, err)
	z.exchange()
	z.world.Remove(id)
	z.publish(12)
	assert.Equal(t, 1, z.replica.Len())
	assert.Equal(t, documented(t), z.heard)
}

func TestGoldenOptionalMessages(t *testing.T) {
	z := newZooOf(t, newDuoWith(t,
		authority.HostConfig{Depth: -1, Skip: authority.SkipTo(1, 3)},
		authority.ClientConfig{Pacer: new(authority.Pacer), OnSkip: func(authority.InputNumber) {}}))
	entity.NewScene(z.replica, func(p *pet) byte { return p.x })
	id := must(z.world.Spawn(7, pet{2, "a"}))
	z.step(1)
	z.publish(8)
	for range 7 {
		z.press(5)
		z.exchange()
		z.step(1)
	}
	z.press(5, 5, 5, 5)
	z.exchange()
	z.seat.Next()
	z.publish(9)
	z.world.Edit(id).x = 3
	z.publish(12)
	z.publish(13)
	z.world.Teleport(id).x = 9
	z.publish(14)

	page := string(must(os.ReadFile("../../docs/authority-protocol.md")))
	var want, got []string
	for _, vector := range regexp.MustCompile("(?m)^\\| ([\\w ]+) \\| `(8\\d.*?)` \\|").FindAllStringSubmatch(page, -1) {
		route := regexp.MustCompile(`\| 1\d\d \| ` + vector[1] + ` \| [^|]+ \| (\w+ \| \w+)`).FindStringSubmatch(page)
		require.NotNil(t, route, vector[0])
		want = append(want, route[1]+": "+vector[2])
	}
	for _, message := range z.heard {
		if strings.Contains(message, ": 8") {
			got = append(got, message[len("6 | "):])
		}
	}
	assert.Equal(t, want, got)
}

func TestOnlyOptionalKindsMayBeUnknown(t *testing.T) {
	z := newZoo(t)
	for channel, receivers := range map[uint8][]pipe.Receiver{6: {z.seat, z.client}, 7: {z.viewer, z.replica}, 8: {z.viewer, z.replica}} {
		for _, r := range receivers {
			assert.NoError(t, r.Receive(channel, []byte{128, 1, 2, 3}))
			assert.ErrorIs(t, r.Receive(channel, []byte{127, 0, 0}), lockstep.ErrProtocol)
			assert.ErrorIs(t, r.Receive(channel, nil), lockstep.ErrProtocol)
			assert.NoError(t, r.Receive(5, nil), "another's channel")
		}
	}
}
