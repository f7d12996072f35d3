package session

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/auth"
)

// The protocol versions that this code speaks.
const minVersion, maxVersion = 1, 1

// MaxControlMessage is the size of the largest message on a control channel.
const MaxControlMessage = 64 << 10

// A messageType is the first byte of a message on the control channel.
type messageType byte

const (
	msgRecord  messageType = iota // see stream
	msgPing                       // a record to be confirmed at once
	msgHello                      // JSON from the client
	msgResume                     // JSON from the client
	msgWelcome                    // JSON from the server
	msgRefuse                     // JSON from the server
	msgKey                        // JSON from the server
	msgClose                      // see farewell
	msgSignal                     // a carrier's own

	// Types from here up are optional: an end that does not know one skips it.
	msgOptional messageType = 0x80
	msgNudge                = msgOptional // has no body, and asks for nothing
)

// terms are what one end is prepared to receive.
type terms struct {
	MaxMessage  int `json:"max_message"`
	Bytes       int `json:"credit_bytes"`
	Messages    int `json:"credit_messages"`
	MaxDatagram int `json:"max_datagram"`
}

func (o *Options) terms() terms {
	l := o.limits()
	return terms{MaxMessage: l.MaxMessage, Bytes: l.Bytes, Messages: l.Messages, MaxDatagram: o.MaxDatagram}
}

func (t terms) check() error {
	if t.MaxMessage <= 0 || t.Bytes <= 0 || t.Messages <= 0 || t.MaxDatagram < minDatagram {
		return fmt.Errorf("impossible terms %+v", t)
	}
	return nil
}

func (t terms) limits() ack.Limits {
	return ack.Limits{MaxMessage: t.MaxMessage, Bytes: t.Bytes, Messages: t.Messages}
}

// hello opens a connection. No features are defined yet, so a server ignores
// those that a client offers and refuses any that it requires.
type hello struct {
	MinVersion int      `json:"min_version"`
	MaxVersion int      `json:"max_version"`
	Features   []string `json:"features,omitempty"`
	Requires   []string `json:"requires,omitempty"`
	Protocol   string   `json:"protocol,omitempty"`
	Path       string   `json:"path"`
	Key        string   `json:"key,omitempty"`
	Token      string   `json:"token,omitempty"`
	Data       []byte   `json:"data,omitempty"`
	Terms      terms    `json:"terms"`
}

type welcome struct {
	Version  int         `json:"version"`
	Features []string    `json:"features,omitempty"`
	ID       connID      `json:"id"`
	Resume   auth.Secret `json:"resume"`
	Key      keyGrant    `json:"key"`
	Identity string      `json:"identity,omitempty"`
	Data     []byte      `json:"data,omitempty"`
	Terms    terms       `json:"terms"`
	UDPPort  uint16      `json:"udp_port,omitempty"`
}

// resume gives a connection a new control channel. The answer is a keyGrant.
type resume struct {
	ID     connID      `json:"id"`
	Secret auth.Secret `json:"secret"`
	// Attempt rises with each try, so that a late one cannot displace a newer.
	Attempt uint64 `json:"attempt"`
}

// A keyGrant carries a lifetime and not a date, so wall clocks play no part.
type keyGrant struct {
	Generation auth.Generation `json:"generation"`
	Secret     auth.Secret     `json:"secret"`
	LifetimeMS int64           `json:"lifetime_ms"`
}

func (g keyGrant) lifetime() time.Duration { return time.Duration(g.LifetimeMS) * time.Millisecond }

type jsonMessage interface {
	hello | welcome | resume | keyGrant | RefusedError
}

func encode[T jsonMessage](typ messageType, body T) []byte {
	text, err := json.Marshal(body)
	if err != nil {
		panic(err) // these types hold nothing that JSON cannot
	}
	return append([]byte{byte(typ)}, text...)
}

func decode[T jsonMessage](body []byte) (T, error) {
	var v T
	err := json.Unmarshal(body, &v)
	return v, err
}
