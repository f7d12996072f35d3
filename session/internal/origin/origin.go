// Package origin decides which web pages may open a control channel.
package origin

import (
	"net"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
)

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// Allowed takes a request's Origin and Host headers, and patterns for
// [SCHEME://]HOST[:PORT]. A request without an origin is not from a browser.
func Allowed(origin, host string, patterns []string) bool {
	if origin == "" {
		return true
	}
	page, err := url.Parse(strings.ToLower(origin))
	if err != nil {
		return false
	}
	// A browser leaves a default port out, and an operator may not.
	forms := []string{page.Host}
	if port := defaultPorts[page.Scheme]; port != "" && page.Port() == "" {
		forms = append(forms, net.JoinHostPort(page.Hostname(), port))
	}

	own := &url.URL{Host: strings.ToLower(host)}
	ownSite := page.Scheme == "https" && page.Port() == "" && page.Hostname() == own.Hostname()
	if page.Host != "" && (ownSite || slices.Contains(forms, own.Host)) {
		return true
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(forms, func(form string) bool { return matches(pattern, page.Scheme, form) })
	})
}

func matches(pattern, scheme, host string) bool {
	pattern = strings.ToLower(pattern)
	if strings.Contains(pattern, "://") {
		host = scheme + "://" + host
	}
	matched, _ := path.Match(quoteIPv6(pattern), host) // A malformed pattern matches nothing.
	return matched
}

// quoteIPv6 keeps the brackets of an address from being read as a class of
// characters, and spells it as browsers do.
func quoteIPv6(pattern string) string {
	before, rest, _ := strings.Cut(pattern, "[")
	inside, after, _ := strings.Cut(rest, "]")
	addr, err := netip.ParseAddr(inside)
	if err != nil || !addr.Is6() {
		return pattern
	}
	return before + `\[` + addr.String() + `\]` + after
}
