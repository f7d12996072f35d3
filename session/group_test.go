package session_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
)

// A bouncer disconnects those whom a message names by a letter, and "d" when "b"
// leaves.
type bouncer struct {
	group *session.Group
	left  string
}

func (b *bouncer) Receive(_ time.Time, from *session.Peer, _ uint8, msg []byte) {
	b.group = from.Group()
	b.bounce(string(msg))
}

func (b *bouncer) Leave(_ time.Time, p *session.Peer, _ error) {
	b.left += p.Identity()
	if p.Identity() == "b" {
		b.bounce("d")
	}
}

func (b *bouncer) Wake(time.Time) time.Time { return time.Time{} }

func (b *bouncer) bounce(names string) {
	for p := range b.group.Peers() {
		if strings.Contains(names, p.Identity()) {
			p.Disconnect("bounced", "")
		}
	}
}

func TestAHandlerMayDisconnectPeersWhileItRangesOverThem(t *testing.T) {
	b := new(bouncer)
	w := newWorld(t, 1, session.ListenOptions{Handler: b, Login: func(_ context.Context, r *session.Request) (session.Admission, error) {
		return session.Admission{Identity: r.Token}, nil
	}})
	var last *session.Conn
	for _, name := range "abcde" {
		last = w.try(w.newHost("clean"), w.listener.URL().String(), session.DialOptions{Token: string(name)})
	}
	require.NoError(t, last.Send(0, []byte("ab")))
	w.Run(time.Second)

	var present string
	b.group.Do(func(time.Time) {
		for p := range b.group.Peers() {
			present += p.Identity()
		}
	})
	assert.Equal(t, "abd", b.left)
	assert.Equal(t, "ce", present)
	_, err := w.listener.Accept(ended())
	assert.ErrorIs(t, err, context.Canceled, "the handler had them all")
}

func TestAnotherListenersGroupAdmitsNobody(t *testing.T) {
	foreign := newWorld(t, 2, session.ListenOptions{}).listener.NewGroup(room{})
	w := newWorld(t, 1, session.ListenOptions{Login: func(context.Context, *session.Request) (session.Admission, error) {
		return session.Admission{Group: foreign}, nil
	}})
	assert.ErrorIs(t, w.try(w.newHost("clean"), w.listener.URL().String(), session.DialOptions{}).Err(), session.ErrRefused)
}
