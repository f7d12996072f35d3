package check

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"

	"github.com/stepwire/stepwire/cmd/relay/internal/address"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

const firewalls = "in the relay's own firewall and in its provider's (a security group, or a router's port forwarding)"

func tcpAdvice(invite session.URL, err error) string {
	host, port, _ := net.SplitHostPort(invite.Host)
	advice := fmt.Sprintf("Nothing accepted the connection. Check that the relay is running and listening on this address, and that no firewall rejects TCP port %s.", port)
	if errors.As(err, new(*net.DNSError)) {
		return fmt.Sprintf("The name %s does not resolve. Check its DNS record, and the relay's --public.", host)
	}
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		advice = fmt.Sprintf("Nothing answered, so a firewall is probably dropping TCP port %s. Open it %s.", port, firewalls)
	}
	if at := (address.HostPort{Host: host}); at.Private() && !at.Loopback() {
		advice += fmt.Sprintf(" %s is a private address: to be reached from another network, the relay needs --public.", host)
	}
	return advice
}

func tlsAdvice(err error) string {
	switch {
	case errors.Is(err, session.ErrFingerprint):
		return `This is not the relay that made the invite: it has new keys, or something else answers in its place. Get a fresh invite with "relay invite".`
	case errors.As(err, new(x509.HostnameError)):
		return "The certificate is for another name. Check the relay's --public; if its certificate is self-made, the invite has lost the fingerprint at its end."
	case errors.As(err, new(x509.CertificateInvalidError)):
		return "The certificate is not valid now. Renew it, or correct this machine's clock."
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "This machine does not trust the certificate's issuer. Check that the relay serves the whole chain, and that the invite was copied to its end."
	}
	return "The port is open, but no relay answered. Check the port, and the relay's log for a missing certificate. A reverse proxy must do the TLS, and pass /stepwire on as a WebSocket."
}

func keyAdvice(invite session.URL, err error) string {
	switch {
	case errors.Is(err, relay.ErrTokenExpired):
		return `Mint a new token with "relay token", and check the clock of the machine that mints them.`
	case errors.Is(err, relay.ErrBadToken):
		return "The relay does not accept this token. Check its claims, and that the key which signed it is one of the relay's --token-key files."
	case errors.Is(err, session.ErrBadKey) && invite.Key == "":
		return `The invite has no key. Get the whole one with "relay invite", or give --token.`
	case errors.Is(err, session.ErrBadKey):
		return `The relay does not accept this key. Get a fresh invite with "relay invite"; a relay with --access token needs --token.`
	}
	return "The relay is reachable, but turned the login away for the reason above."
}

func udpAdvice(invite session.URL, err error) string {
	if !errors.Is(err, session.ErrNoUDP) {
		return "A second login failed just after the first had worked. Look at the relay's log, and try again."
	}
	_, port, _ := net.SplitHostPort(invite.Host)
	return fmt.Sprintf("A firewall is probably dropping UDP. Open UDP port %s (or the relay's --udp-listen port) %s. "+
		"Behind a proxy or a load balancer, open the relay's own port instead (7777 by default), and give --udp-public if their addresses differ. "+
		"Otherwise, this network may block UDP. Until then games run over TCP, and stutter when packets are lost.", port, firewalls)
}
