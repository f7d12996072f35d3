package certs

import (
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const day = 24 * time.Hour

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func TestNoHourHasFiveFailedValidations(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		var s schedule
		var tries []time.Time
		for now := start; now.Before(start.Add(day)); now = now.Add(time.Second) {
			if restarts {
				s = schedule{refusals: s.refusals}
			}
			if !now.Before(s.next(nil)) {
				tries = append(tries, now)
				s.failed(now, refused)
			}
		}
		assert.Greater(t, len(tries), 24)
		for i := range tries[4:] {
			assert.GreaterOrEqual(t, tries[i+4].Sub(tries[i]), time.Hour)
		}
	}
}

func TestWhenACertificateIsRenewed(t *testing.T) {
	lasting := func(life time.Duration) *x509.Certificate {
		return &x509.Certificate{NotBefore: start, NotAfter: start.Add(life)}
	}
	var s schedule
	assert.Equal(t, start.Add(60*day), s.next(lasting(90*day)))
	assert.Equal(t, start.Add(80*time.Hour), s.next(lasting(160*time.Hour)))

	s.failed(start, unavailable)
	assert.Equal(t, start.Add(10*time.Second), s.next(nil))
	s.failed(start, rateLimited)
	assert.Equal(t, start.Add(time.Hour), s.next(nil))
	s.succeeded(start.Add(9*day), lasting(6*day))
	assert.Equal(t, start.Add(12*day), s.next(lasting(6*day)), "a clock that is ahead causes no stream of orders")
}

func TestPort443IsTriedOnlyAfterPort80HasFailedTwice(t *testing.T) {
	var s schedule
	assert.Equal(t, "tls-alpn-01", s.challenge(false))
	for _, want := range []string{"http-01", "http-01", "tls-alpn-01", "http-01"} {
		assert.Equal(t, want, s.challenge(true))
		s.failed(start, refused)
	}
}
