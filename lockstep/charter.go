package lockstep

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"math"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// An Epoch names one Sequencer in a room's life. Each rebuild of the room has
// a higher one, and a Session never goes back to a lower. The zero Epoch
// precedes all others.
type Epoch struct {
	Number uint64 `json:"number"`
	Relay  uint64 `json:"relay,string"` // breaks a tie between relays that took over at once
}

// Compare returns -1, 0 or +1 as e is older than, equal to or newer than other.
func (e Epoch) Compare(other Epoch) int {
	return cmp.Or(cmp.Compare(e.Number, other.Number), cmp.Compare(e.Relay, other.Relay))
}

func (e Epoch) encode(dst []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, e.Number), e.Relay)
}

func readEpoch(in *codec.Reader) Epoch { return Epoch{in.Uvarint(), in.Uvarint()} }

// maxEras is how many epochs of a match its charter remembers.
const maxEras = 16

// An era is one epoch's part in a match.
type era struct {
	epoch Epoch
	fork  int64 // the first turn that it decided itself
	end   int64 // it inherited no turn from this one on
}

// A charter is a match's set-up and the epochs that it has lived through. The
// Sequencer seals it, and players bring it back to rebuild the room.
type charter struct {
	Setup
	frozen bool  // the lobby has closed
	eras   []era // oldest first; never empty
}

func (c *charter) encode(dst []byte) []byte {
	dst = codec.AppendBool(c.Setup.encode(dst), c.frozen)
	dst = codec.AppendInt(dst, len(c.eras))
	for _, e := range c.eras {
		dst = codec.AppendInt(codec.AppendInt(e.epoch.encode(dst), e.fork), e.end)
	}
	return dst
}

// parseCharter reads a sealed charter without checking its seal.
func parseCharter(sealed []byte) (*charter, bool) {
	in := codec.NewReader(sealed)
	c := &charter{Setup: readSetup(&in), frozen: in.Bool()}
	for range in.Int(maxEras) {
		c.eras = append(c.eras, era{readEpoch(&in), in.Index(), in.Index()})
	}
	in.Take(longSeal)
	return c, in.Done() && len(c.eras) > 0
}

func (c *charter) epoch() Epoch { return c.eras[len(c.eras)-1].epoch }

// supersedes reports whether c was issued after other.
func (c *charter) supersedes(other *charter) bool {
	order := cmp.Or(c.epoch().Compare(other.epoch()), cmp.Compare(c.Match, other.Match))
	return order > 0 || order == 0 && c.frozen && !other.frozen
}

// fork returns the first turn in which the histories under c and other, two
// charters of one match, may differ.
func (c *charter) fork(other *charter) int64 {
	for i := len(c.eras) - 1; i >= 0; i-- {
		for j, shared := range other.eras {
			if shared == c.eras[i] {
				return min(firstFork(c.eras[i+1:]), firstFork(other.eras[j+1:]))
			}
		}
	}
	return 0
}

func firstFork(eras []era) int64 {
	fork := int64(math.MaxInt64)
	for _, e := range eras {
		fork = min(fork, e.fork)
	}
	return fork
}

// admits reports whether a record that epoch made for turn can be part of the
// history under c.
func (c *charter) admits(epoch Epoch, turn int64) bool {
	for i := len(c.eras) - 1; i >= 0; i-- {
		if c.eras[i].epoch == epoch {
			return true
		}
		if turn >= c.eras[i].end {
			break
		}
	}
	return false
}

// Lengths of seals. A record's is short because one is sent every turn, and is
// enough because a forger gets one guess a handshake, and only in a rebuild.
const (
	shortSeal = 4
	longSeal  = 16
)

// What a seal is for, so that one kind cannot pass as another.
const (
	sealsCharter    = 'c'
	sealsRecord     = 'r'
	sealsCheckpoint = 'j'
	sealsSeed       = 's'
	sealsLink       = 'l'
)

// A sealer makes and checks HMAC-SHA-256 tags under the room's key, which
// players never have.
type sealer struct {
	mac     hash.Hash
	context []byte
	sum     [sha256.Size]byte
}

func newSealer(key []byte) *sealer { return &sealer{mac: hmac.New(sha256.New, key)} }

// tag returns the MAC of purpose, numbers and data, valid until the next call.
func (s *sealer) tag(purpose byte, data []byte, numbers ...uint64) []byte {
	s.context = append(s.context[:0], purpose)
	for _, n := range numbers {
		s.context = binary.BigEndian.AppendUint64(s.context, n)
	}
	s.mac.Reset()
	s.mac.Write(s.context)
	s.mac.Write(data)
	return s.mac.Sum(s.sum[:0])
}

func (s *sealer) sealCharter(c *charter) []byte {
	body := c.encode(nil)
	return append(body, s.tag(sealsCharter, body)[:longSeal]...)
}

func (s *sealer) openCharter(sealed []byte) (*charter, bool) {
	c, ok := parseCharter(sealed)
	if !ok {
		return nil, false
	}
	body := len(sealed) - longSeal
	return c, hmac.Equal(sealed[body:], s.tag(sealsCharter, sealed[:body])[:longSeal])
}

func (s *sealer) recordTag(c *charter, epoch Epoch, turn int64, body []byte) []byte {
	return s.tag(sealsRecord, body, c.Match, c.Seed, epoch.Number, epoch.Relay, uint64(turn))[:shortSeal]
}

// sealRecord appends r as it travels and is kept: the number of the epoch that
// decided it, its encoding and its seal.
func (s *sealer) sealRecord(dst []byte, c *charter, epoch Epoch, turn int64, r *record) []byte {
	start := len(dst)
	dst = r.encode(binary.AppendUvarint(dst, epoch.Number), &c.Rules)
	return append(dst, s.recordTag(c, epoch, turn, dst[start:])...)
}

// author returns the epoch of c that sealed a well-formed record for turn.
func (s *sealer) author(c *charter, turn int64, sealed []byte) (Epoch, bool) {
	number, _ := binary.Uvarint(sealed)
	body := len(sealed) - shortSeal
	for _, e := range c.eras {
		if e.epoch.Number == number && hmac.Equal(sealed[body:], s.recordTag(c, e.epoch, turn, sealed[:body])) {
			return e.epoch, true
		}
	}
	return Epoch{}, false
}

// readSealed decodes a sealed record into r, without checking the seal, and
// returns its bytes, or nil if it is malformed.
func (r *record) readSealed(in *codec.Reader, rules *Rules) []byte {
	all := in.Unread()
	in.Uvarint()
	r.decode(in, rules)
	if in.Take(shortSeal) == nil {
		return nil
	}
	return all[:len(all)-in.Len()]
}

// unseal decodes a sealed record that is known to be well formed.
func (r *record) unseal(sealed []byte, rules *Rules) {
	in := codec.NewReader(sealed)
	r.readSealed(&in, rules)
}
