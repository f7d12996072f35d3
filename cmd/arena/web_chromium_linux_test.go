package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
)

// A chromium is driven over its DevTools protocol.
type chromium struct{ ctx context.Context }

func startChromium(t *testing.T, trusted *authority) chromium {
	home := browserHome(t)
	trusted.install(t, filepath.Join(home, ".pki", "nssdb"))
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.Env("HOME="+home), chromedp.DisableGPU,
		chromedp.WindowSize(900, 700), chromedp.Flag("force-device-scale-factor", "0.5"), // it draws without a GPU
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.WSURLReadTimeout(cmdtest.Patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, cancel := chromedp.NewExecAllocator(t.Context(), options...)
	t.Cleanup(cancel)
	ctx, cancel := chromedp.NewContext(allocator)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx))
	return chromium{ctx}
}

func (c chromium) open(t *testing.T, url string) tab {
	ctx, cancel := chromedp.NewContext(c.ctx, chromedp.WithNewWindow(true))
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate(url)))
	return tab{t, chromiumWindow{ctx}}
}

type chromiumWindow struct{ ctx context.Context }

func (w chromiumWindow) evaluate(expression string) (string, error) {
	return chromedp.Run(w.ctx, chromedp.Evaluate[string](expression))
}

func (w chromiumWindow) reload() error { return chromedp.Do(w.ctx, chromedp.Reload()) }

// devTools is for the scenes that only Chromium plays.
func (b tab) devTools() context.Context {
	w, ok := b.window.(chromiumWindow)
	require.True(b, ok, "this scene needs Chromium")
	return w.ctx
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	require.NoError(b, chromedp.Do(b.devTools(), actions...))
}
