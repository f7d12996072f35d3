package admin

import (
	_ "embed" // for the page
	"fmt"
	"html/template"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/relay"
)

// maxRooms is how many rooms the page lists. Its search finds the others.
const maxRooms = 100

//go:embed status.html
var statusHTML string

//go:embed status.js
var statusScript []byte

var statusPage = template.Must(template.New("status").Funcs(template.FuncMap{
	"text":    shown,
	"count":   count,
	"age":     func(since time.Time) string { return time.Since(since).Round(time.Second).String() },
	"ms":      func(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) },
	"percent": func(share float64) string { return fmt.Sprintf("%.1f%%", share*100) },
}).Parse(statusHTML))

type status struct {
	Version  string
	Started  time.Time
	NotReady error
	Stats    relay.Stats
	Census   census
	Search   string
	Live     bool
	Rooms    []relay.RoomInfo
	Unlisted int
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// A census counts as the page's tables show: a player who has fallen silent is away
// at once, though its connection may yet resume.
type census struct{ Players, Away, Spectators int }

func censusOf(rooms []relay.RoomInfo) (c census) {
	for _, room := range rooms {
		for _, m := range room.Members {
			switch {
			case !m.Connected:
				c.Away += m.Seats.Len()
			case m.Seats == 0:
				c.Spectators++
			default:
				c.Players += m.Seats.Len()
			}
		}
	}
	return c
}

func serveScript(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	_, _ = w.Write(statusScript) // It fails only if the browser has gone.
}

func (o *observer) serveStatus(w http.ResponseWriter, r *http.Request) {
	if rebound(r) {
		http.Error(w, "open this page as localhost or by its IP address, not by another name", http.StatusForbidden)
		return
	}
	search := strings.TrimSpace(r.FormValue("q"))
	matches, rooms := matcher(search), o.relay.Rooms()
	everybody := censusOf(rooms)
	rooms = slices.DeleteFunc(rooms, func(room relay.RoomInfo) bool {
		return !matches(room.Name) && !slices.ContainsFunc(room.Members, func(m relay.MemberInfo) bool { return matches(m.Player) })
	})
	listed := min(len(rooms), maxRooms)

	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'")
	w.Header().Set("Cache-Control", "no-store")
	_ = statusPage.Execute(w, status{ // It fails only if the browser has gone.
		Version:  cli.Version(),
		Started:  o.started,
		NotReady: o.ready(),
		Stats:    o.relay.Stats(),
		Census:   everybody,
		Search:   search,
		Live:     r.FormValue("live") != "",
		Rooms:    rooms[:listed],
		Unlisted: len(rooms) - listed,
	})
}

// rebound reports whether a request came to loopback under somebody's domain
// name. That is how a site in the operator's browser would read the page, and
// with it the players' names and addresses.
func rebound(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	host := (&url.URL{Host: r.Host}).Hostname()
	_, notIP := netip.ParseAddr(host)
	return ok && local.IP.IsLoopback() && notIP != nil && !strings.EqualFold(host, "localhost")
}
