// Package stream offers a session as a [net.Conn], and its server as a
// [net.Listener], for net/rpc, net/http and other code that is written for TCP.
//
// A server calls [Listen], and gives its listener's URL to clients, which call
// [Dial]. The stream is encrypted, repairs loss as a session does, and carries on
// across outages and changes of path or address. Like any stream, it holds later
// bytes back while earlier ones are missing, so a game's input is better sent as
// messages with package session.
package stream

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stepwire/stepwire/session"
)

// The stream on the wire: see "Streams" in docs/protocol.md. An empty message
// ends one direction, and so does a close with endReason.
const (
	protocolPrefix = "stream/1 "
	channel        = 0
	endReason      = "end of stream"
	maxPiece       = 16 << 10 // of a write, in one message
)

// defaultMaxMessage sets the buffers, since a session allows twice this to be
// unread, and half of it to be unconfirmed on one ordered channel.
const defaultMaxMessage = 4 << 20

// Dial logs in to the stream server at url. The context limits the login only.
func Dial(ctx context.Context, url string, opts session.DialOptions) (*Conn, error) {
	if err := adapt(&opts.Options); err != nil {
		return nil, err
	}
	s, err := session.Dial(ctx, url, opts)
	if err != nil {
		return nil, err
	}
	return newConn(s, opts.ResumeWindow), nil
}

// adapt makes a session's options those of a stream. The protocol's prefix has a
// client of messages refused by a server of streams, and the other way round.
func adapt(opts *session.Options) error {
	opts.Protocol = protocolPrefix + opts.Protocol
	opts.Ordered = []uint8{channel}
	opts.MaxMessage = cmp.Or(opts.MaxMessage, defaultMaxMessage)
	if opts.MaxMessage < maxPiece {
		return fmt.Errorf("stream: MaxMessage is %d; it must be at least %d", opts.MaxMessage, maxPiece)
	}
	return nil
}
