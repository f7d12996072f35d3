package check

import (
	"fmt"
	"io"
	"strings"

	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/session"
)

// A Step is one layer of the way to a relay.
type Step string

// The steps, in order.
const (
	TCP Step = "tcp"
	TLS Step = "tls" // and the WebSocket inside it
	Key Step = "key" // or token
	UDP Step = "udp"
)

// A Report says which steps work. Those after the failed one were not tried.
// It holds no secret that it would print or marshal.
type Report struct {
	OK      bool   `json:"ok"`
	Relay   string `json:"relay"`
	Address string `json:"address,omitempty"` // that Relay resolved to
	TCP     bool   `json:"tcp"`
	TLS     bool   `json:"tls"`
	Key     bool   `json:"key"`
	UDP     bool   `json:"udp"`
	*Quality
	Failed Step   `json:"failed,omitempty"`
	Error  string `json:"error,omitempty"`
	Advice string `json:"advice,omitempty"`

	invite session.URL
	token  bool
}

// Print writes the report for people.
func (r Report) Print(w io.Writer) {
	tried := true
	for _, step := range []Step{TCP, TLS, Key, UDP} {
		label := strings.ToUpper(string(step))
		switch {
		case !tried:
			fmt.Fprintf(w, "%s  not tried\n", label)
		case step == r.Failed:
			fmt.Fprintf(w, "%s  FAILED  %s\n", label, cli.Printable(r.Error))
			tried = false
		default:
			fmt.Fprintf(w, "%s  ok      %s\n", label, r.describe(step))
		}
	}
	if r.Advice != "" {
		fmt.Fprintf(w, "\n%s\n", cli.Printable(r.Advice))
	}
}

func (r Report) describe(step Step) string {
	switch {
	case step == TCP:
		return "connected to " + r.Address
	case step == TLS && r.invite.Plain:
		return "turned off by the invite"
	case step == TLS && r.invite.Fingerprint != "":
		return "the certificate matches the invite's fingerprint"
	case step == TLS:
		return "the certificate is from a trusted authority"
	case step == Key && r.token:
		return "the token was accepted"
	case step == Key:
		return "the access key was accepted"
	}
	return fmt.Sprintf("round trip %.1f ms (worst %.1f ms), loss %.1f%% (%d of %d came back)", r.RTT, r.RTTMax, r.Loss*100, r.Received, r.Sent)
}
