package route

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stepwire/stepwire/ack"
)

var start = time.Unix(1000, 0)

const ms = time.Millisecond

func TestTheChoiceOfRoute(t *testing.T) {
	before, after := start.Add(-ms), start.Add(ms) // the datagrams' failure
	for name, row := range map[string]struct {
		policy         Policy
		canSend        bool
		datagrams      Health
		webSocket      WebSocketState
		confirmed      time.Time
		route, working ack.Route
	}{
		"all is well":                    {PreferDatagrams, true, Healthy, WebSocketWorking, after, ack.Datagrams, ack.Datagrams},
		"TCP is broken":                  {PreferDatagrams, true, Healthy, WebSocketDown, time.Time{}, ack.Datagrams, ack.Datagrams},
		"UDP is blocked":                 {PreferDatagrams, true, Failed, WebSocketWorking, after, ack.Stream, ack.Stream},
		"UDP is blocked, and TCP stalls": {PreferDatagrams, true, Failed, WebSocketStalled, after, ack.Stream, ack.None},
		"both fell silent together":      {PreferDatagrams, true, Failed, WebSocketWorking, before, ack.Datagrams, ack.None},
		"and the key expired":            {PreferDatagrams, false, Failed, WebSocketWorking, before, ack.Stream, ack.Stream},
		"nothing is left":                {PreferDatagrams, true, Failed, WebSocketDown, time.Time{}, ack.None, ack.None},
		"hybrid":                         {Hybrid, true, Healthy, WebSocketWorking, after, ack.Hybrid, ack.Hybrid},
		"hybrid, and TCP stalls":         {Hybrid, true, Healthy, WebSocketStalled, after, ack.Datagrams, ack.Datagrams},
		"hybrid, and UDP is blocked":     {Hybrid, true, Failed, WebSocketWorking, after, ack.Stream, ack.Stream},
		"only UDP, which is blocked":     {DatagramsOnly, true, Failed, WebSocketWorking, after, ack.Datagrams, ack.None},
		"only UDP, without a key":        {DatagramsOnly, false, Failed, WebSocketWorking, after, ack.None, ack.None},
		"only the WebSocket":             {WebSocketOnly, false, Untried, WebSocketWorking, before, ack.Stream, ack.Stream},
	} {
		c := Conditions{
			Policy: row.policy, CanSendDatagrams: row.canSend, Datagrams: row.datagrams, FailedSince: start,
			WebSocket: row.webSocket, Confirmed: row.confirmed,
		}
		assert.Equal(t, [2]ack.Route{row.route, row.working}, [2]ack.Route{c.Route(), c.Working()}, name)
	}
}

func TestAnExpiredKeyIsBlamedOnlyWhereOneIsNeeded(t *testing.T) {
	assert.Contains(t, Conditions{Policy: PreferDatagrams, Datagrams: Failed}.Explain(), "key expired")
	assert.Equal(t, "nothing is answered", Conditions{Policy: WebSocketOnly}.Explain())
}

func TestAConnectionOutlastsItsResumeWindowByTwoToSixSeconds(t *testing.T) {
	for window, extra := range map[time.Duration]time.Duration{time.Second: 2 * time.Second, 16 * time.Second: 4 * time.Second, time.Hour: 6 * time.Second} {
		assert.Equal(t, window+extra, GiveUpAfter(window))
	}
}
