package service

import (
	"context"
	"time"

	"github.com/stepwire/stepwire/cmd/internal/cli"
)

// announce logs how the relay is set up, and what in that is probably a mistake.
func (s *service) announce() {
	cfg, public := s.settings, s.public()
	s.log.Info("listening", "address", s.server.Addr().String(), "public", s.server.URL().Host,
		"access", cfg.Mode, "max_memory_mib", s.memory>>20, "state_dir", string(s.dir), "version", cli.Version())

	switch {
	case public.Loopback():
		s.log.Warn("the invite names a loopback address, which only this machine can reach", "host", public.Host)
	case public.Private():
		s.log.Warn("the invite names a private address, which the internet cannot reach; behind NAT, give --public", "host", public.Host)
	}
	if !cfg.Admin.Off && !cfg.Admin.Loopback() {
		s.log.Warn("the admin address has no login, and is not on loopback; keep it behind a firewall", "address", cfg.Admin.String())
	}
	if cfg.BehindProxy && !cfg.Listen.Loopback() {
		s.log.Warn("unencrypted HTTP is not on loopback; let only the proxy reach it", "address", cfg.Listen.String())
	}
	if cfg.UDPListen.Loopback() && !public.Loopback() {
		s.log.Warn("UDP is on loopback, so players will fall back to TCP; give --udp-listen", "address", cfg.UDPListen.String())
	}
	if path := s.dir.Exposed(); path != "" {
		s.log.Warn("every user of this machine can read a key; run chmod 700 on the state directory", "file", path)
	}
	if cfg.CertFile != "" && s.cert.Fingerprint() == "" {
		s.checkCertificate(public.Host)
	}
}

// warnLater logs a warning if the start goes on to succeed.
func (s *service) warnLater(msg string, err error) {
	s.tasks = append(s.tasks, func(context.Context) { s.log.Warn(msg, "error", err) })
}

func (s *service) checkCertificate(host string) {
	leaf, err := s.cert.Leaf()
	if err == nil {
		err = leaf.VerifyHostname(host)
	}
	switch {
	case err != nil:
		s.log.Warn("players will refuse the certificate; give --public one of its names", "error", err)
	case time.Now().After(leaf.NotAfter):
		s.log.Warn("players will refuse the certificate, which has expired", "expired", leaf.NotAfter)
	}
}
