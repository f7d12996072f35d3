package transport

import (
	"context"
	"errors"
	"net/netip"
)

func (webSocket) Dial(context.Context, netip.Addr, Invite, Handler) (Conn, error) {
	return nil, errors.New("a page can neither tune its TCP nor pin a certificate")
}
