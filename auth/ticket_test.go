package auth_test

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
)

// goldenTicket is sampleTicket under ticketKey. Players save tickets, so every
// later version must still read it.
const goldenTicket = "t1.eyJyb29tIjoiZnJpZGF5Iiwicm9vbV9pZCI6IjE4NDQ2NzQ0MDczNzA5NTUxNjE1IiwicnVsZXMiOnsic2VhdHMiOjJ9LCJlcG9jaCI6MywicmVsYXkiOiI3NyIsIm1lbWJlciI6IjQyOTQ5NjcyOTgiLCJwbGF5ZXIiOiJhbm4iLCJzdWJqZWN0Ijp0cnVlLCJzZWF0cyI6WzAsMV0sInJvbGUiOiJob3N0IiwiZXhwaXJlcyI6IjIwMzAtMDEtMDFUMDE6MDA6MDBaIn0.aXhtHwMd1AH5ToEsDRqBSfL9PWCV7JP62jXW-Tx1Q2s"

var (
	ticketKey    = auth.TicketKey{1, 2, 3}
	sampleTicket = auth.Ticket{
		Room: "friday", RoomID: math.MaxUint64, Rules: json.RawMessage(`{"seats":2}`), Epoch: 3, Relay: 77,
		Member: 1<<32 | 2, Player: "ann", Subject: true, Seats: []int{0, 1}, Role: "host", Expires: tokenNow.Add(time.Hour),
	}
)

func TestTicketMatchesItsGoldenCopy(t *testing.T) {
	text, err := ticketKey.Sign(sampleTicket)
	require.NoError(t, err)
	assert.Equal(t, goldenTicket, text)

	got, err := ticketKey.Verify("\ufeff"+goldenTicket+"\r\n", tokenNow)
	require.NoError(t, err)
	assert.Equal(t, sampleTicket, got)
}

func TestTicketIsRefusedWhenChangedForeignOrExpired(t *testing.T) {
	for i := range len(goldenTicket) {
		changed := []byte(goldenTicket)
		changed[i] ^= 1
		_, err := ticketKey.Verify(string(changed), tokenNow)
		require.ErrorIs(t, err, auth.ErrBadTicket, "byte %d changed", i)
		_, err = ticketKey.Verify(goldenTicket[:i], tokenNow)
		require.ErrorIs(t, err, auth.ErrBadTicket, "cut at %d", i)
	}
	_, err := auth.TicketKey{9}.Verify(goldenTicket, tokenNow)
	assert.ErrorContains(t, err, "wrong signature")
	_, err = ticketKey.Verify(goldenTicket, sampleTicket.Expires)
	assert.ErrorContains(t, err, "expired")
}

func FuzzVerifyTicket(f *testing.F) {
	f.Add(goldenTicket)
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := ticketKey.Verify(text, tokenNow); err == nil {
			require.Equal(t, sampleTicket, got, "a forgery was accepted")
		}
	})
}
