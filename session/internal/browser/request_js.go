package browser

import (
	"context"
	"syscall/js"
)

// Answers reports whether url answers a HEAD request with success, and lets any origin see that.
func Answers(ctx context.Context, url string) bool {
	controller := js.Global().Get("AbortController").New()
	defer context.AfterFunc(ctx, func() { controller.Call("abort") })()

	result := make(chan bool, 1)
	settle := js.FuncOf(func(_ js.Value, args []js.Value) any {
		result <- args[0].Get("ok").Truthy() // an exception has no such field
		return nil
	})
	defer settle.Release()
	options := map[string]any{"method": "HEAD", "cache": "no-store", "credentials": "omit", "signal": controller.Get("signal")}
	js.Global().Call("fetch", url, options).Call("then", settle, settle)
	return <-result
}
