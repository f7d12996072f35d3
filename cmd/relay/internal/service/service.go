// Package service runs a relay as a process: it gathers the keys, certificate
// and store that the settings name, binds the ports, and stops gracefully.
package service

import (
	"context"
	"io"
	"log/slog"
	"sync"

	"github.com/stepwire/stepwire/cmd/relay/internal/certs"
	"github.com/stepwire/stepwire/cmd/relay/internal/logpipe"
	"github.com/stepwire/stepwire/cmd/relay/internal/settings"
	"github.com/stepwire/stepwire/cmd/relay/internal/state"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

// service is a relay and what runs beside it.
type service struct {
	settings settings.Serve
	log      *slog.Logger
	logPipe  *logpipe.Pipe
	dir      state.Dir
	keys     state.Keys
	cert     certs.Source // nil behind a proxy
	server   *relay.Server
	memory   int64 // --max-memory, or its default

	tasks   []func(ctx context.Context) // run from the start of serving until its end
	closers []func() error              // release what start took
}

// Run serves until ctx ends, and then lets running matches go within the grace
// period. It calls listening with the invite once players can connect.
// Nothing is logged unless the start succeeds, so a failure is one line.
func Run(ctx context.Context, cfg settings.Serve, log io.Writer, listening func(invite session.URL) error) error {
	s := &service{settings: cfg}
	s.startLog(log)
	defer s.logPipe.Close()
	defer s.close()
	if err := s.start(); err != nil {
		return err
	}
	go func() { // Standard output may be the same stuck pipe as the log.
		if err := listening(s.server.URL()); err != nil {
			s.log.Warn(`cannot print the invite; get it with "relay invite"`, "error", err)
		}
	}()
	s.announce()

	// Metrics and certificates are still wanted while the relay drains.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop()
	for _, task := range s.tasks {
		tasks.Go(func() { task(serving) })
	}
	s.notifySystemd("READY=1")
	<-ctx.Done()
	s.notifySystemd("STOPPING=1")
	return s.drain(serving)
}

func (s *service) start() error {
	opts := s.options()
	// Players' port comes last, so that none of them reaches a relay that then fails.
	steps := []func(*relay.Options) error{
		s.useMemory, s.useStore, s.useRecording, s.useState, s.useTokenKeys, s.useTLS, s.usePaths, s.useAdmin, s.listen,
	}
	for _, step := range steps {
		if err := step(&opts); err != nil {
			return err
		}
	}
	return s.dir.SaveInvite(s.server.URL())
}

func (s *service) drain(ctx context.Context) error {
	s.log.Info("stopping", "matches", s.server.Stats().Matches, "grace", s.settings.Grace.String())
	ctx, cancel := context.WithTimeout(ctx, s.settings.Grace)
	defer cancel()
	if err := s.server.Shutdown(ctx); err != nil {
		return err
	}
	s.log.Info("stopped")
	return nil
}

func (s *service) close() {
	if s.server != nil {
		s.server.Abort() // Close would end the matches that a failed start can still leave to the next.
	}
	for _, release := range s.closers {
		_ = release() // The process is ending, and nothing here holds data.
	}
}
