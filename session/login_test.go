package session_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// A rawClient speaks the control channel by hand, as a client in another
// language would.
type rawClient struct {
	*world
	stream *netsim.Stream
	got    [][]byte
	closed bool
}

const (
	helloType, resumeType, welcomeType, refuseType, keyType, closeType = "\x02", "\x03", 4, 5, 6, 7

	rawTerms = `"terms":{"max_message":1000,"credit_bytes":2000,"credit_messages":100,"max_datagram":1200}`
	rawHello = helloType + `{"min_version":1,"max_version":9,"features":["x"],"later":1,"path":"websocket",` + rawTerms + `}`
)

func (w *world) dialRaw(host *netsim.Host, messages ...string) *rawClient {
	c := &rawClient{world: w}
	c.stream = host.Dial(w.listener.Addr(), netsim.StreamHandler{
		Message: func(msg []byte) { c.got = append(c.got, []byte(string(msg))) },
		Closed:  func(error) { c.closed = true },
	})
	c.say(messages...)
	return c
}

func (c *rawClient) say(messages ...string) {
	for _, msg := range messages {
		c.stream.Send([]byte(msg))
	}
	c.Run(time.Millisecond)
}

type rawAnswer struct {
	Code    session.Code
	Version int
	ID      uint32
	Resume  string
}

func (c *rawClient) answer(want byte) (a rawAnswer) {
	require.NotEmpty(c.t, c.got)
	require.Equal(c.t, want, c.got[0][0], "%s", c.got[0])
	require.NoError(c.t, json.Unmarshal(c.got[0][1:], &a))
	return a
}

func TestARefusalNamesItsCause(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{Key: "right", MaxConns: 1, Options: session.Options{Protocol: "chess/2"}})
	try := func(key, protocol string) error {
		url := w.listener.URL()
		url.Key = key
		return w.try(w.newHost("clean"), url.String(), session.DialOptions{Options: session.Options{Protocol: protocol}}).Err()
	}
	assert.ErrorIs(t, try("wrong", "chess/2"), session.ErrBadKey)
	assert.ErrorIs(t, try("", "chess/2"), session.ErrBadKey)
	assert.EqualError(t, try("right", "chess/1"), `session: login refused: the server speaks "chess/2" and the client "chess/1" (wrong-protocol)`)
	assert.NoError(t, try("right", "chess/2"))
	assert.ErrorIs(t, try("right", "chess/2"), session.ErrLimit)
	assert.Equal(t, map[session.Code]uint64{session.ErrBadKey: 2, session.ErrWrongProtocol: 1, session.ErrLimit: 1}, w.listener.Stats().Refusals)
}

func TestTheLoginHookDecides(t *testing.T) {
	redirect := &session.RefusedError{Code: "elsewhere", Reason: "try the other one", Detail: []byte{1, 2}}
	w := newWorld(t, 1, session.ListenOptions{Login: func(_ context.Context, r *session.Request) (session.Admission, error) {
		join := func(_ time.Time, p *session.Peer) ([]byte, error) { return r.Hello, p.Send(0, []byte("first")) }
		switch r.Token {
		case "redirect":
			return session.Admission{}, redirect
		case "broken":
			return session.Admission{}, errors.New("the database's password is wrong")
		case "full":
			join = func(time.Time, *session.Peer) ([]byte, error) {
				return nil, fmt.Errorf("no seat: %w", session.ErrLimit)
			}
		}
		return session.Admission{Identity: r.Token, Join: join}, nil
	}})
	try := func(token string) error {
		return w.try(w.newHost("clean"), w.listener.URL().String(), session.DialOptions{Token: token}).Err()
	}
	assert.Equal(t, redirect, try("redirect"))
	assert.ErrorIs(t, try("full"), session.ErrLimit)
	assert.ErrorIs(t, try("broken"), session.ErrRefused)
	assert.NotContains(t, try("broken").Error(), "password")
	assert.Empty(t, w.listener.Stats().Conns)

	hello := []byte(strings.Repeat("h", session.MaxHello))
	p := w.connect(w.newHost("clean"), session.DialOptions{Token: "player 1", Hello: hello})
	assert.Equal(t, "player 1", p.client.Identity())
	assert.Equal(t, "player 1", p.server.Identity())
	assert.Equal(t, hello, p.client.Welcome())
	w.Run(time.Second)
	first, err := p.client.Receive(ended())
	require.NoError(t, err)
	assert.Equal(t, "first", string(first.Data))
}

func TestTheKeyIsCheckedBeforeTheLoginHook(t *testing.T) {
	asked := 0
	w := newWorld(t, 1, session.ListenOptions{Key: "right", Login: func(context.Context, *session.Request) (session.Admission, error) {
		asked++
		return session.Admission{}, nil
	}})
	url := w.listener.URL()
	for key, want := range map[string]error{"right": nil, "wrong": session.ErrBadKey, "": session.ErrBadKey} {
		url.Key = key
		assert.ErrorIs(t, w.try(w.newHost("clean"), url.String(), session.DialOptions{}).Err(), want, key)
	}
	assert.Equal(t, 1, asked)
}

func TestTheProtocolCanGrow(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{})
	host := w.NewHost("raw")
	c := w.dialRaw(host, "\x80an optional message", rawHello, "\xffanother")
	assert.Equal(t, 1, c.answer(welcomeType).Version)
	assert.False(t, c.closed)

	c.say("\x7fa required one")
	assert.True(t, c.closed)
	assert.Contains(t, string(c.got[len(c.got)-1]), session.ErrViolation)

	for hello, want := range map[string]session.Code{
		helloType + `{"min_version":2,"max_version":3,"path":"udp",` + rawTerms + `}`:                  session.ErrVersion,
		helloType + `{"min_version":1,"max_version":1,"requires":["x"],"path":"udp",` + rawTerms + `}`: session.ErrVersion,
		helloType + `{"min_version":1,"max_version":1,"path":"pigeon",` + rawTerms + `}`:               session.ErrUnknownPath,
		helloType + `{"min_version":1,"max_version":1,"path":"udp"}`:                                   session.ErrViolation,
		helloType + `{`: session.ErrViolation,
		"":              session.ErrViolation,
	} {
		assert.Equal(t, want, w.dialRaw(host, hello, rawHello).answer(refuseType).Code, hello)
	}
	assert.Empty(t, w.listener.Stats().Conns, "a refused channel gets no second try")
}

func TestAWrongResumeDoesNotDisturbTheConnection(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{})
	host := w.NewHost("raw")
	live := w.dialRaw(host, rawHello)
	welcome := live.answer(welcomeType)
	resume := func(id uint32, secret string, attempt int) *rawClient {
		return w.dialRaw(host, fmt.Sprintf(resumeType+`{"id":%d,"secret":%q,"attempt":%d}`, id, secret, attempt))
	}
	wrong := strings.Repeat("A", 43) + "="
	assert.Equal(t, session.ErrNoSession, resume(welcome.ID, wrong, 1).answer(refuseType).Code)
	assert.Equal(t, session.ErrNoSession, resume(welcome.ID+1, welcome.Resume, 1).answer(refuseType).Code)
	assert.False(t, live.closed)

	second := resume(welcome.ID, welcome.Resume, 2)
	second.answer(keyType)
	assert.True(t, live.closed)
	resume(welcome.ID, welcome.Resume, 1).answer(refuseType)
	assert.False(t, second.closed, "an earlier attempt that comes late")

	w.Run(time.Minute)
	assert.Equal(t, session.ErrNoSession, resume(welcome.ID, welcome.Resume, 3).answer(refuseType).Code, "an expired secret")
}

func TestLoginsAreLimitedInSizeTimeAndRate(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{LoginsPerMinute: 3})
	host := w.NewHost("raw")

	huge := w.dialRaw(host, helloType+strings.Repeat(" ", session.MaxControlMessage)+rawHello[1:])
	w.Run(time.Second)
	assert.True(t, huge.closed)
	assert.Empty(t, huge.got)

	mute := w.dialRaw(host)
	w.Run(9 * time.Second)
	assert.False(t, mute.closed)
	w.Run(2 * time.Second)
	assert.True(t, mute.closed)

	for range 3 {
		w.dialRaw(host, rawHello).answer(welcomeType)
	}
	assert.Equal(t, session.ErrLimit, w.dialRaw(host, rawHello).answer(refuseType).Code)
	w.dialRaw(w.NewHost("neighbour"), rawHello).answer(welcomeType)
	w.Run(21 * time.Second)
	w.dialRaw(host, rawHello).answer(welcomeType)
}

func TestALoginThatOutlastsItsTimeIsNotAdmitted(t *testing.T) {
	var w *world
	w = newWorld(t, 1, session.ListenOptions{Login: func(context.Context, *session.Request) (session.Admission, error) {
		w.Run(11 * time.Second)
		return session.Admission{}, nil
	}})
	assert.Error(t, w.try(w.newHost("clean"), "stepwire://server", session.DialOptions{}).Err())
	assert.Zero(t, w.listener.Stats().Logins)
}

func TestOneAddressCannotFillTheLobby(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{})
	host := w.NewHost("raw")
	for range 1024 {
		require.False(t, w.dialRaw(host).closed)
	}
	assert.Equal(t, session.ErrLimit, w.dialRaw(host).answer(refuseType).Code)
	w.connect(w.newHost("clean"), session.DialOptions{})
	w.Run(10 * time.Second)
	w.dialRaw(host, rawHello).answer(welcomeType)
}

func TestAClientThatCrashedIsNotLockedOut(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{Key: "key"})
	host := w.NewNAT(netsim.FullCone, w.NewHost("unused").Addr().Next()).NewHost("client")
	old := w.connect(host, session.DialOptions{Path: session.UDP})
	host.Crash()

	require.Error(t, w.try(host, "stepwire://server", session.DialOptions{}).Err())
	assert.NoError(t, old.server.Err(), "a login that fails ends nothing")

	up, down := w.connect(host, session.DialOptions{Path: session.UDP}).startFlows()
	w.Run(time.Minute)
	finish(up, down)
	assert.ErrorIs(t, old.server.Err(), session.ErrTimeout)
}

func TestBadOptionsAreRefusedByName(t *testing.T) {
	for name, opts := range map[string]session.ListenOptions{
		"MaxDatagram":  {Options: session.Options{MaxDatagram: 100}},
		"ResumeWindow": {Options: session.Options{ResumeWindow: -1}},
		"DSCP":         {Options: session.Options{DSCP: 64}},
		"KeyLifetime":  {KeyLifetime: time.Millisecond},
		"Gather":       {Gather: time.Second},
		"MaxConns":     {MaxConns: -1},
		"Redundancy":   {Options: session.Options{Redundancy: ack.Redundancy{Repeats: 3}}},
	} {
		_, err := session.Listen("127.0.0.1:0", opts)
		assert.ErrorContains(t, err, name)
	}
	_, err := session.Connect("stepwire://127.0.0.1", session.DialOptions{Path: session.DTLS})
	assert.ErrorIs(t, err, session.ErrUnknownPath)
}

// A fatCarrier leaves too little of a small datagram for any packet.
type fatCarrier struct{ session.CarrierConn }

func (fatCarrier) Path() session.Path                                       { return "fat" }
func (c fatCarrier) Open(*session.CarrierLink) (session.CarrierConn, error) { return c, nil }
func (fatCarrier) Overhead() int                                            { return 91 }
func (fatCarrier) Close()                                                   {}

func TestACarrierWithTooMuchOverheadIsRefused(t *testing.T) {
	var log strings.Builder
	opts := session.Options{Carriers: []session.Carrier{fatCarrier{}}, Logger: slog.New(slog.NewTextHandler(&log, nil))}
	w := newWorld(t, 1, session.ListenOptions{Options: opts})
	conn := w.try(w.newHost("clean"), w.listener.URL().String(), session.DialOptions{Options: opts, Path: "fat"})
	assert.ErrorIs(t, conn.Err(), session.ErrRefused)
	assert.Contains(t, log.String(), "overhead of 91 bytes; it must be from 0 to 90")
}
