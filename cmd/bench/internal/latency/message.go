package latency

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"
)

// MinSize is the size of the smallest message: one cipher block.
const MinSize = aes.BlockSize

// A label says which message this is.
type label struct {
	client uint32
	number uint32 // counts from 0 for each client and direction
}

// A codec makes messages that no transport can compress or predict, and that still say which they
// are: the first block is a label, encrypted, and the rest is random. It is safe for concurrent use.
type codec struct{ block cipher.Block }

// newCodec returns the codec for one direction of traffic.
func newCodec(seed uint64, direction string) codec {
	key := sha256.Sum256(binary.BigEndian.AppendUint64([]byte(direction), seed))
	block, _ := aes.NewCipher(key[:]) // the key's size is right
	return codec{block}
}

func (c codec) fill(msg []byte, l label) {
	binary.BigEndian.PutUint32(msg, l.client)
	binary.BigEndian.PutUint32(msg[4:], l.number)
	clear(msg[8:MinSize])
	c.block.Encrypt(msg, msg)
	for i := MinSize; i < len(msg); i++ {
		msg[i] = byte(rand.Uint32())
	}
}

// read returns a message's label, unless the message is not one that fill made.
func (c codec) read(msg []byte) (l label, ok bool) {
	if len(msg) < MinSize {
		return label{}, false
	}
	var plain [MinSize]byte
	c.block.Decrypt(plain[:], msg)
	return label{binary.BigEndian.Uint32(plain[:]), binary.BigEndian.Uint32(plain[4:])}, binary.BigEndian.Uint64(plain[8:]) == 0
}
