package wire

import (
	"encoding/binary"
	"errors"
)

// A ProbeType is the first byte of a probe packet's payload.
type ProbeType byte

// The types of probe. Each question is followed by its reply.
const (
	ProbePing ProbeType = iota // do datagrams pass both ways?
	ProbePong
	ProbeSize // do datagrams of this size pass?
	ProbeSized
	ProbeChallenge // is the client at this address?
	ProbeResponse
	ProbeClose // carries a [Close], not a token
)

const probeLength = 9

// A Probe is a question about a path, or the reply to one:
//
//	type | token (8) | padding
type Probe struct {
	Type  ProbeType
	Token uint64
	PadTo int   // the length to send, if that is more than the least
	Close Close // if Type is ProbeClose
}

// Reply returns the answer to a question. It has the same token, and no padding.
func (p Probe) Reply() Probe { return Probe{Type: p.Type + 1, Token: p.Token} }

// Put writes the probe to the start of dst, and returns its length.
func (p Probe) Put(dst []byte) int {
	dst[0] = byte(p.Type)
	if p.Type == ProbeClose {
		return len(p.Close.appendBody(dst[:1]))
	}
	length := max(p.PadTo, probeLength)
	binary.BigEndian.PutUint64(dst[1:], p.Token)
	clear(dst[probeLength:length])
	return length
}

// ParseProbe reads the payload of a probe packet, whose type may be an unknown one.
func ParseProbe(payload []byte) (Probe, error) {
	if len(payload) > 0 && ProbeType(payload[0]) == ProbeClose {
		c, err := ParseClose(payload[1:])
		return Probe{Type: ProbeClose, Close: c}, err
	}
	if len(payload) < probeLength {
		return Probe{}, errors.New("truncated probe")
	}
	return Probe{Type: ProbeType(payload[0]), Token: binary.BigEndian.Uint64(payload[1:])}, nil
}

// A MeshType is the first byte of a mesh packet's payload.
type MeshType byte

// The types of mesh message.
const (
	MeshData MeshType = iota
	MeshPing
	MeshPong // repeats the ping's token
)

// A MeshMessage is the payload of a packet between two clients:
//
//	type | data, or else a token (8)
type MeshMessage struct {
	Type  MeshType
	Data  []byte // if Type is MeshData
	Token uint64 // otherwise
}

// MaxMeshOverhead is the most that a packet adds to a mesh message's Data.
const MaxMeshOverhead = MaxOverhead + 1

// Append appends the message to dst.
func (m MeshMessage) Append(dst []byte) []byte {
	dst = append(dst, byte(m.Type))
	if m.Type == MeshData {
		return append(dst, m.Data...)
	}
	return binary.BigEndian.AppendUint64(dst, m.Token)
}

// ParseMeshMessage reads the payload of a mesh packet, whose type may be an unknown one.
func ParseMeshMessage(payload []byte) (MeshMessage, bool) {
	switch {
	case len(payload) > 0 && MeshType(payload[0]) == MeshData:
		return MeshMessage{Type: MeshData, Data: payload[1:]}, true
	case len(payload) == probeLength:
		return MeshMessage{Type: MeshType(payload[0]), Token: binary.BigEndian.Uint64(payload[1:])}, true
	}
	return MeshMessage{}, false
}
