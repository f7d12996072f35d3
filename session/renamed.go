package session

import (
	"net/netip"

	"github.com/stepwire/stepwire/session/internal/seam"
)

// Old spellings, kept until their callers have moved.
const (
	DefaultResumeWindow = defaultResumeWindow
	DefaultTimeout      = defaultTimeout
	DefaultKeyLifetime  = defaultKeyLifetime
	MaxCandidates       = MaxMeshCandidates
)

type (
	Introduction = MeshIntroduction
	MeshConn     = seam.MeshConn
	MeshLink     struct{ seam.MeshLink }
)

func (c *Conn) Shutdown(code Code, reason string) { c.Disconnect(code, reason) }
func (p *Peer) Close(code Code, reason string)    { p.Disconnect(code, reason) }
func (p *Peer) Addr() netip.AddrPort              { return p.RemoteAddr() }
func (c *Conn) Addr() netip.AddrPort              { return c.RemoteAddr() }

type oldMeshCarrier interface{ OpenMesh(*MeshLink) MeshConn }
type upgraded struct{ old oldMeshCarrier }

func (u upgraded) OpenMesh(l seam.MeshLink) MeshConn { return u.old.OpenMesh(&MeshLink{l}) }

func upgrade(c Carrier) any {
	if old, ok := c.(oldMeshCarrier); ok {
		return upgraded{old}
	}
	return c
}

const ErrProtocol = ErrWrongProtocol

// The relay sets Key, and yet admits by token.
func (l *Listener) keyLeftToHook() bool { return l.opts.Protocol == "stepwire-relay" }
