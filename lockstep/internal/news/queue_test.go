package news

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A gallery is a Room that has these spectators.
type gallery []uint64

func (gallery) Access() wire.Access                     { return wire.Access{} }
func (gallery) Seat(seat int) wire.SeatNews             { return wire.SeatNews{Seat: seat} }
func (gallery) Connection(seat int) wire.ConnectionNews { return wire.ConnectionNews{Seat: seat} }

func (g gallery) SpectatorAfter(after uint64) (wire.SpectatorNews, bool) {
	for _, id := range g {
		if id > after {
			return wire.SpectatorNews{ID: id, Present: true}, true
		}
	}
	return wire.SpectatorNews{}, false
}

func drain(q *Queue, now time.Duration, room Room, link Link) (all []wire.Message, bytes int) {
	for msg := q.Next(now, room); msg != nil; msg = q.Next(now, room) {
		size := len(msg.Append(nil))
		q.Sent(now, size, link)
		all = append(all, msg)
		bytes += size
	}
	return all, bytes
}

func TestNewsOfAStateIsMergedWhileItWaits(t *testing.T) {
	var q Queue
	for range 100 {
		q.TouchSeat(63)
		q.TouchAccess()
	}
	all, _ := drain(&q, 0, gallery{}, Link{})
	assert.ElementsMatch(t, []wire.Message{wire.SeatNews{Seat: 63}, wire.Access{}}, all)
	assert.Equal(t, wire.Never, q.DueAt())
}

func TestABusySeatDoesNotHideTheOthers(t *testing.T) {
	var q Queue
	q.TouchSeat(5)
	var told []wire.Message
	for range 2 {
		q.TouchSeat(0)
		told = append(told, q.Next(0, gallery{}))
	}
	assert.Contains(t, told, wire.SeatNews{Seat: 5})
}

func TestASpectatorWhoCameAndWentUnheardIsNoNews(t *testing.T) {
	var q Queue
	q.SpectatorCame()
	all, _ := drain(&q, 0, gallery{1, 2}, Link{})
	require.Len(t, all, 2)

	q.SpectatorCame()
	q.SpectatorWent(3)
	q.SpectatorWent(1)
	all, _ = drain(&q, 0, gallery{2, 4}, Link{})
	assert.Equal(t, []wire.Message{wire.SpectatorNews{ID: 1}, wire.SpectatorNews{ID: 4, Present: true}}, all)
}

func TestAFloodKeepsToItsShareOfTheLink(t *testing.T) {
	const seconds = 100
	line := &wire.Heard{Data: make([]byte, 200)}
	for _, c := range []struct {
		fromSpectator bool
		link          Link
		rate          int
	}{
		{false, Link{}, mostRate}, {false, Link{Capacity: 10_000}, 1250}, {false, Link{Capacity: 100}, leastRate},
		{false, Link{Loss: 1000}, leastRate}, {true, Link{}, galleryRate},
	} {
		var q Queue
		var sent, shed int
		for now := time.Duration(0); now < seconds*time.Second; now += 5 * time.Millisecond {
			shed += q.AddChat(line, c.fromSpectator)
			_, bytes := drain(&q, now, gallery{}, c.link)
			sent += bytes
			require.Greater(t, q.DueAt(), now)
		}
		assert.InEpsilon(t, 0.75*float64(c.rate*seconds), sent, 0.1, "%+v", c)
		assert.Positive(t, shed)
	}
}

func TestAPlayersLineDoesNotWaitBehindSpectators(t *testing.T) {
	var q Queue
	mine, theirs := &wire.Heard{Name: "ann"}, &wire.Heard{From: -1, Data: make([]byte, wire.MaxChat)}
	q.AddChat(mine, false)
	for range 1000 {
		q.AddChat(theirs, true)
	}
	all, _ := drain(&q, 0, gallery{}, Link{})
	assert.Contains(t, all, mine)
}

func TestOnePlayersFloodNeitherDelaysNorShedsAnothersLine(t *testing.T) {
	var q Queue
	early, late := &wire.Heard{From: 1, Name: "early"}, &wire.Heard{From: 1, Name: "late"}
	q.AddChat(early, false)
	for i := range 1000 {
		q.AddChat(&wire.Heard{From: 2, Name: fmt.Sprintf("%04d", i), Data: make([]byte, 500)}, false)
		require.LessOrEqual(t, q.ChatBytes(), maxPlayersChat)
	}
	q.AddChat(late, false)
	var names []string
	for q.ChatBytes() > 0 {
		names = append(names, q.Next(0, gallery{}).(*wire.Heard).Name)
	}
	assert.Equal(t, []string{"early", "0000", "0001", "late"}, names[:4])
	assert.IsIncreasing(t, names[4:])
	assert.Equal(t, "0999", names[len(names)-1])
}
