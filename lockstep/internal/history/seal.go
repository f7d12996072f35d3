package history

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Purpose goes into every seal, so that one kind cannot pass as another.
type Purpose byte

// The purposes. The exported ones are for Random.
const (
	forCharter    Purpose = 'c'
	forRecord     Purpose = 'r'
	forCheckpoint Purpose = 'j'
	ForSeed       Purpose = 's'
	ForStream     Purpose = 'l'
)

// A Sealer makes and checks HMAC-SHA-256 tags under the room's key, which
// players never have.
type Sealer struct {
	key     []byte // never changed
	mac     hash.Hash
	context []byte
	sum     [sha256.Size]byte
}

// NewSealer returns a Sealer with a copy of key.
func NewSealer(key []byte) *Sealer {
	return &Sealer{key: bytes.Clone(key), mac: hmac.New(sha256.New, key)}
}

// tag returns the MAC of purpose, numbers and data, valid until the next call.
func (s *Sealer) tag(purpose Purpose, data []byte, numbers ...uint64) []byte {
	s.context = append(s.context[:0], byte(purpose))
	for _, n := range numbers {
		s.context = binary.BigEndian.AppendUint64(s.context, n)
	}
	s.mac.Reset()
	s.mac.Write(s.context)
	s.mac.Write(data)
	return s.mac.Sum(s.sum[:0])
}

// Random returns a number that only a holder of the key can predict.
func (s *Sealer) Random(purpose Purpose, numbers ...uint64) uint64 {
	return binary.BigEndian.Uint64(s.tag(purpose, nil, numbers...))
}

func (s *Sealer) sealCharter(c *wire.Charter) []byte {
	body := c.Append(nil)
	return append(body, s.tag(forCharter, body)[:wire.LongSeal]...)
}

func (s *Sealer) openCharter(sealed []byte) (*wire.Charter, bool) {
	c, ok := wire.ParseCharter(sealed)
	if !ok {
		return nil, false
	}
	body := len(sealed) - wire.LongSeal
	return c, hmac.Equal(sealed[body:], s.tag(forCharter, sealed[:body])[:wire.LongSeal])
}

func (s *Sealer) recordSeal(c *wire.Charter, epoch wire.Epoch, turn wire.Turn, unsealed []byte) []byte {
	return s.tag(forRecord, unsealed, c.Match, c.Seed, epoch.Number, epoch.Relay, uint64(turn))[:wire.ShortSeal]
}

// author returns the epoch of c that sealed a record for turn, if one did.
func (s *Sealer) author(c *wire.Charter, turn wire.Turn, sealed wire.Sealed) (wire.Epoch, bool) {
	body := len(sealed) - wire.ShortSeal
	for _, era := range c.Eras {
		if era.Epoch.Number == sealed.Epoch() && hmac.Equal(sealed[body:], s.recordSeal(c, era.Epoch, turn, sealed[:body])) {
			return era.Epoch, true
		}
	}
	return wire.Epoch{}, false
}

func (s *Sealer) entrySeal(kind wire.EntryKind, body []byte) []byte {
	return s.tag(forCheckpoint, body, uint64(kind))[:wire.ShortSeal]
}
