package wire

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/auth"
)

// The protocol versions that this code speaks.
const (
	MinVersion = 1
	MaxVersion = 1
)

// Terms are what one end is prepared to receive.
type Terms struct {
	MaxMessage  int `json:"max_message"`
	Bytes       int `json:"credit_bytes"`
	Messages    int `json:"credit_messages"`
	MaxDatagram int `json:"max_datagram"`
}

// Check refuses terms on which no connection could work.
func (t Terms) Check() error {
	if t.MaxMessage <= 0 || t.Bytes <= 0 || t.Messages <= 0 || t.MaxDatagram < MinDatagram {
		return fmt.Errorf("impossible terms %+v", t)
	}
	return nil
}

// FeatureBackup is offered in a [Hello], and agreed in a [Welcome]: urgent messages also
// take the control channel while datagrams go unanswered.
const FeatureBackup = "backup"

// A Hello opens a connection. The answer is a [Welcome] or a [Refusal].
type Hello struct {
	MinVersion int      `json:"min_version"`
	MaxVersion int      `json:"max_version"`
	Features   []string `json:"features,omitempty"` // a server ignores those that it does not know
	Requires   []string `json:"requires,omitempty"` // a server refuses those that it does not know
	Protocol   string   `json:"protocol,omitempty"`
	Path       string   `json:"path"`
	Key        string   `json:"key,omitempty"`
	Token      string   `json:"token,omitempty"`
	Data       []byte   `json:"data,omitempty"`
	Terms      Terms    `json:"terms"`
}

// Encode returns the control message.
func (h Hello) Encode() []byte { return encode(TypeHello, h) }

// ParseHello reads a message of TypeHello. It does not check the terms, since a
// client of another version may have others.
func ParseHello(body []byte) (Hello, error) { return decode[Hello](body) }

// A Welcome admits a client.
type Welcome struct {
	Version  int         `json:"version"`
	Features []string    `json:"features,omitempty"`
	ID       ConnID      `json:"id"`
	Resume   auth.Secret `json:"resume"`
	Key      Key         `json:"key"`
	Identity string      `json:"identity,omitempty"`
	Data     []byte      `json:"data,omitempty"`
	Terms    Terms       `json:"terms"`
	UDPPort  uint16      `json:"udp_port,omitempty"`
	// UDPHosts come with a UDPPort. The first release ignores them.
	UDPHosts []netip.Addr `json:"udp_hosts,omitempty"`
}

// Encode returns the control message.
func (w Welcome) Encode() []byte { return encode(TypeWelcome, w) }

// ParseWelcome reads a message of TypeWelcome, and checks its terms and version.
func ParseWelcome(body []byte) (Welcome, error) {
	w, err := decode[Welcome](body)
	if err != nil {
		return Welcome{}, err
	}
	if err := w.Terms.Check(); err != nil {
		return Welcome{}, err
	}
	if w.Version < MinVersion || w.Version > MaxVersion {
		return Welcome{}, fmt.Errorf("the server chose version %d, which was not offered", w.Version)
	}
	return w, nil
}

// A Refusal turns a [Hello] or a [Resume] down.
type Refusal struct {
	Code   string `json:"code"`
	Reason string `json:"reason,omitempty"`
	Detail []byte `json:"detail,omitempty"`
}

// NewRefusal returns a refusal whose texts are cut to their limits.
func NewRefusal(code, reason string, detail []byte) Refusal {
	return Refusal{Code: clip(code, maxCode), Reason: clip(reason, maxRefusalReason), Detail: detail}
}

// Encode returns the control message.
func (r Refusal) Encode() []byte { return encode(TypeRefusal, r) }

// ParseRefusal reads a message of TypeRefusal.
func ParseRefusal(body []byte) (Refusal, error) { return decode[Refusal](body) }

// A Resume gives a connection a new control channel. The answer is a [Key] or a [Refusal].
type Resume struct {
	ID     ConnID      `json:"id"`
	Secret auth.Secret `json:"secret"`
	// Attempt rises with each try, so that a late one cannot displace a newer.
	Attempt uint64 `json:"attempt"`
}

// Encode returns the control message.
func (r Resume) Encode() []byte { return encode(TypeResume, r) }

// ParseResume reads a message of TypeResume.
func ParseResume(body []byte) (Resume, error) { return decode[Resume](body) }

// A Key gives the client a generation's secret. It has a lifetime and not a
// date, so that wall clocks play no part.
type Key struct {
	Generation auth.Generation `json:"generation"`
	Secret     auth.Secret     `json:"secret"`
	LifetimeMS int64           `json:"lifetime_ms"`
}

// Lifetime returns how long the key lives from its arrival.
func (k Key) Lifetime() time.Duration { return time.Duration(k.LifetimeMS) * time.Millisecond }

// Encode returns the control message.
func (k Key) Encode() []byte { return encode(TypeKey, k) }

// ParseKey reads a message of TypeKey.
func ParseKey(body []byte) (Key, error) { return decode[Key](body) }

type jsonMessage interface {
	Hello | Welcome | Refusal | Resume | Key
}

func encode[T jsonMessage](typ Type, body T) []byte {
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
