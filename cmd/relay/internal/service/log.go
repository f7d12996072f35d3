package service

import (
	"io"
	"log/slog"
	"os/signal"
	"syscall"

	"github.com/stepwire/stepwire/cmd/relay/internal/logpipe"
)

// startLog opens the log, which no fault of its reader can make stop the relay.
func (s *service) startLog(out io.Writer) {
	signal.Ignore(syscall.SIGPIPE) // Go would end the process at a write to a closed standard stream.
	s.logPipe = logpipe.New()
	opts := &slog.HandlerOptions{Level: s.settings.LogLevel}
	s.log = slog.New(slog.NewTextHandler(s.logPipe, opts))
	if s.settings.LogFormat == "json" {
		s.log = slog.New(slog.NewJSONHandler(s.logPipe, opts))
	}
	go s.logPipe.Run(out, func(lost uint64) {
		s.log.Error("log lines were dropped, because nothing read them in time", "lines", lost)
	})
}
