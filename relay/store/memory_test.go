package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/storetest"
	"github.com/stepwire/stepwire/relay/store"
)

func TestMemoryPassesTheSuite(t *testing.T) {
	storetest.Run(t, func(*testing.T) store.Store { return store.NewMemory(time.Now) })
}

func TestMemoryForgetsARecordAfterItsRetention(t *testing.T) {
	now := time.Unix(1e9, 0)
	m := store.NewMemory(func() time.Time { return now })
	lease := store.Lease{Epoch: lockstep.Epoch{Number: 1}, Owner: "a"}
	_, err := m.Claim(t.Context(), "friday", lockstep.Epoch{}, lease)
	require.NoError(t, err)

	now = now.Add(store.Retention - time.Second)
	record, err := m.Lookup(t.Context(), "friday")
	require.NoError(t, err)
	assert.Equal(t, lease, record.Lease)

	now = now.Add(time.Second)
	record, err = m.Lookup(t.Context(), "friday")
	require.NoError(t, err)
	assert.Zero(t, record)
}

func TestMemoryKeepsARecordForAsLongAsAnyUpdateAsked(t *testing.T) {
	now := time.Unix(1e9, 0)
	m := store.NewMemory(func() time.Time { return now })
	lease := store.Lease{Epoch: lockstep.Epoch{Number: 1}}
	_, err := m.Write(t.Context(), []store.Update{{Room: "friday", Lease: lease, Reset: true, Keep: time.Hour}})
	require.NoError(t, err)
	_, err = m.Claim(t.Context(), "friday", lease.Epoch, lease)
	require.NoError(t, err)

	now = now.Add(time.Hour - time.Second)
	record, err := m.Lookup(t.Context(), "friday")
	require.NoError(t, err)
	assert.Equal(t, lease, record.Lease)

	now = now.Add(time.Second)
	record, err = m.Lookup(t.Context(), "friday")
	require.NoError(t, err)
	assert.Zero(t, record)
}
