package browser

import "syscall/js"

// construct is JavaScript's new, with an exception as its error.
func construct(class string, args ...any) (object js.Value, err error) {
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case js.Error:
			err = thrown
		default:
			panic(thrown)
		}
	}()
	return js.Global().Get(class).New(args...), nil
}

// listen calls handle for each event of a type, until stop is called. It runs in the
// browser's turn, so it must not wait.
func listen(target js.Value, event string, handle func(event js.Value)) (stop func()) {
	f := js.FuncOf(func(_ js.Value, args []js.Value) any {
		handle(args[0])
		return nil
	})
	target.Call("addEventListener", event, f)
	return func() {
		target.Call("removeEventListener", event, f)
		f.Release()
	}
}
