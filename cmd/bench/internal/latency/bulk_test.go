package latency

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestInputIsTimedBeforeAndDuringATransferButNotAfter(t *testing.T) {
	const s = time.Second
	server := logbook{Sent: []time.Duration{1 * s, 11 * s, 14 * s}, Closed: 90 * s}
	client := logbook{Arrived: []time.Duration{1*s + s/20, 11*s + s/10, 20 * s}, BulkArrived: 13 * s, Closed: 90 * s}
	r := summariseBulk(server, client, 10*s)
	assert.Equal(t, BulkResult{TransferS: 3, Delivered: true, AloneP99Ms: 50, BesideP99Ms: 100, BesideMessages: 1}, r)

	r.LinkTimeS = 2
	judged := bulkSection([]BulkResult{r}).Goals
	assert.Equal(t, 4.0, judged[0].Limit)
	assert.True(t, judged[0].Met)
	assert.False(t, judged[1].Met)

	client.BulkArrived = never
	r = summariseBulk(server, client, 10*s)
	assert.False(t, r.Delivered)
	assert.Equal(t, 80.0, r.TransferS)
}
