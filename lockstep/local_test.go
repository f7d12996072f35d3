package lockstep_test

import (
	"fmt"
	"log"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
)

// Two players share a keyboard. A real loop passes time.Now to Update, and draws.
func ExampleNewLocalSession() {
	rules, game := lockstep.Rules{Seats: 2, InputSize: 1}, new(tugOfWar)
	cfg := lockstep.Config{
		Input: func(tick lockstep.Tick, seat int, dst []byte) {
			if seat == 0 || tick%4 == 0 {
				dst[0] = 1
			}
		},
		StopAt: 101,
	}
	match, err := lockstep.NewLocalSession(rules, game, cfg)
	if err != nil {
		log.Fatal(err)
	}
	for now := time.Now(); !match.Status().Done; now = now.Add(time.Second / 60) {
		if _, err := match.Update(now); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(game.rope)
	// Output: 75
}

// A sofa is a local match, whose game shows the key that seat 1 last had.
type sofa struct {
	*lockstep.Session
	t          *testing.T
	now        time.Time
	key, shown byte
	commands   []string
}

func (s *sofa) Step(f *lockstep.Frame) {
	if f.Tick > 0 && !f.Last {
		require.Equal(s.t, lockstep.Present, f.Inputs[1].Status)
	}
	s.shown = f.Inputs[1].Data[0]
	for _, c := range f.Commands {
		s.commands = append(s.commands, string(c.Data))
	}
}

func newSofa(t *testing.T, rules lockstep.Rules, cfg lockstep.Config) *sofa {
	s := &sofa{t: t, now: time.Unix(1, 0)}
	cfg.Input = func(_ lockstep.Tick, _ int, dst []byte) { dst[0] = s.key }
	cfg.NewGame = func(lockstep.Setup) (lockstep.Stepper, error) { return s, nil }
	var err error
	s.Session, err = lockstep.NewLocalSession(rules, nil, cfg)
	require.NoError(t, err)
	return s
}

func (s *sofa) update(after time.Duration) lockstep.Status {
	s.t.Helper()
	s.now = s.now.Add(after)
	st, err := s.Update(s.now)
	require.NoError(s.t, err)
	return st
}

var sofaRules = lockstep.Rules{Seats: 2, InputSize: 1}

func TestALocalMatchHasNoDelayUnlessAskedFor(t *testing.T) {
	for ticks, delay := range map[int]lockstep.Delay{0: {}, 5: lockstep.FixedDelay(5)} {
		s, wobble := newSofa(t, sofaRules, lockstep.Config{Delay: delay}), rand.New(rand.NewPCG(1, 1))
		require.EqualValues(t, 1, s.update(0).Tick)
		var late time.Duration
		for frame := 1; frame < 2000; frame++ {
			s.key = byte(frame)
			early := late
			late = time.Duration(wobble.Int64N(int64(3 * ms)))
			st := s.update(tick60 - early + late)
			require.Equal(t, [2]int{1, ticks}, [2]int{st.Steps, st.Delay}, "frame %d", frame)
			if frame > 2*ticks {
				require.Equal(t, byte(frame-ticks), s.shown)
			}
		}
		assert.Equal(t, lockstep.Stats{}, s.Status().Stats)
	}
}

func TestALocalMatchObeysInTheNextUpdate(t *testing.T) {
	s := newSofa(t, sofaRules, lockstep.Config{Lobby: true})
	require.Equal(t, lockstep.Lobby, s.update(0).Phase)
	require.NoError(t, s.Choose(1, []byte("witch")))
	seeds := map[uint64]bool{}
	for range 3 {
		s.SetReady(true)
		require.EqualValues(t, 1, s.update(tick60).Tick)
		setup, _ := s.Setup()
		require.Equal(t, "witch", string(setup.Choices[1]))
		seeds[setup.Seed] = true

		s.commands = nil
		require.NoError(t, s.Command(1, []byte("go")))
		s.update(tick60)
		require.Equal(t, []string{"go"}, s.commands)

		require.NoError(t, s.Pause())
		paused := s.update(tick60)
		require.Equal(t, lockstep.Paused, paused.Phase)
		require.Equal(t, paused.Tick, s.update(time.Hour).Tick)
		require.NoError(t, s.Resume())
		s.key++
		require.Equal(t, paused.Tick+1, s.update(tick60).Tick)
		require.Equal(t, s.key, s.shown)

		require.NoError(t, s.End())
		require.True(t, s.update(tick60).Done)
		require.NoError(t, s.Rematch())
		require.Equal(t, lockstep.Lobby, s.update(tick60).Phase)
	}
	assert.Len(t, seeds, 3)
}

func TestTheEndOfAMatchIsNotBlamedOnTheNetwork(t *testing.T) {
	s := newSofa(t, sofaRules, lockstep.Config{})
	for range 60 {
		s.update(tick60)
	}
	require.NoError(t, s.End())
	st := s.update(tick60)
	require.True(t, st.Done)
	require.NotZero(t, st.Forced, "the last turn waits for no input")
	assert.Equal(t, lockstep.NoLag, st.LagCause)
}

func TestALocalMatchKeepsItsRateInAnyLoop(t *testing.T) {
	for _, rules := range []lockstep.Rules{
		sofaRules, {Seats: 2, InputSize: 1, TickRate: 10}, {Seats: 8, InputSize: 64, TickRate: 240}, {Seats: 2, InputSize: 1, InputScale: 3, InputOffset: 5, Late: lockstep.Wait},
	} {
		for _, fps := range []time.Duration{10, 30, 144} {
			s := newSofa(t, rules, lockstep.Config{})
			for range 1 + 12*fps {
				require.Equal(t, lockstep.NotWaiting, s.update(time.Second/fps).Waiting)
			}
			assert.InDelta(t, 12*s.Rules().TickRate, int(s.Status().Tick), 2, "%+v at %d frames a second", rules, fps)
		}
	}
}

func TestALocalMatchDoesNotMakeUpForAHitch(t *testing.T) {
	s := newSofa(t, sofaRules, lockstep.Config{})
	for range 10 {
		s.update(tick60)
	}
	assert.LessOrEqual(t, s.update(time.Minute).Steps, 8)
	before := s.Status().Tick
	for range 60 {
		s.key++
		s.update(tick60)
	}
	assert.InDelta(t, 60, int(s.Status().Tick-before), 1)
	assert.Equal(t, s.key, s.shown)
}

func TestALocalMatchRefusesBadRules(t *testing.T) {
	_, err := lockstep.NewLocalSession(lockstep.Rules{}, new(mixer), lockstep.Config{})
	require.ErrorIs(t, err, lockstep.ErrInvalidRules)
}
