package tickets

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func claim(t *testing.T, dir, room string, seat int) *Holder {
	h, err := Claim(dir, room, seat)
	require.NoError(t, err)
	t.Cleanup(h.Release)
	return h
}

// abandon leaves a ticket as a player who died some time ago would have.
func abandon(t *testing.T, dir, room string, seat int, ticket string, ago time.Duration) {
	h := claim(t, dir, room, seat)
	require.NoError(t, h.Save(seat, ticket))
	require.NoError(t, os.Chtimes(h.path, time.Time{}, time.Now().Add(-ago)))
	h.Release()
}

func TestATicketGoesToItsOwnRoomAndSeat(t *testing.T) {
	dir := t.TempDir()
	abandon(t, dir, "../a room", 0, "zero", time.Hour)
	abandon(t, dir, "../a room", 1, "one", time.Minute)
	abandon(t, dir, "../a room", 2, "two", 2*time.Minute)
	assert.Empty(t, claim(t, dir, "another", 0).Ticket)
	assert.Empty(t, claim(t, dir, "../a room", 3).Ticket)
	assert.Equal(t, "zero", claim(t, dir, "../a room", 0).Ticket)
	assert.Equal(t, "one", claim(t, dir, "../a room", AnySeat).Ticket, "the newest")
	assert.Equal(t, "two", claim(t, dir, "../a room", AnySeat).Ticket)
}

func TestALivingPlayerKeepsTheirTicket(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, claim(t, dir, "room", AnySeat).Save(0, "mine"))
	assert.Empty(t, claim(t, dir, "room", AnySeat).Ticket)
	assert.Empty(t, claim(t, dir, "room", 0).Ticket)
}

func TestNothingPilesUp(t *testing.T) {
	dir := t.TempDir()
	abandon(t, dir, "old", 0, "ticket", 2*maxAge)
	claim(t, dir, "refused", 0).Release()
	left := claim(t, dir, "left", 0)
	require.NoError(t, left.Save(0, "ticket"))
	left.Discard()
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, files)
}

func FuzzADamagedFileGivesItsOwnSeatsTicketOrNone(f *testing.F) {
	f.Add("1 ticket")
	f.Add("10 ticket")
	f.Fuzz(func(t *testing.T, text string) {
		dir := t.TempDir()
		dead := claim(t, dir, "room", 1)
		require.NoError(t, os.WriteFile(dead.path, []byte(text), 0o600))
		dead.Release()
		if ticket := claim(t, dir, "room", 1).Ticket; ticket != "" {
			assert.Equal(t, text, "1 "+ticket)
		}
	})
}
