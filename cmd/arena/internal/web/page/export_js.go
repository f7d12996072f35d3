package main

import (
	"encoding/json"
	"syscall/js"

	"github.com/stepwire/stepwire/relay"
)

// nothing is the argument or the result of a function that has none.
type nothing struct{}

// export gives the script a function that takes JSON and returns JSON. It runs in
// the script's turn, so it must not wait for the browser.
func export[In, Out any](api js.Value, name string, f func(In) (Out, error)) {
	api.Set(name, js.FuncOf(func(_ js.Value, args []js.Value) any {
		var in In
		var out struct {
			Result Out    `json:"result"`
			Error  string `json:"error,omitempty"` // for the player
			Cause  string `json:"cause,omitempty"` // for the console
		}
		err := json.Unmarshal([]byte(args[0].String()), &in)
		if err == nil {
			out.Result, err = f(in)
		}
		if err != nil {
			out.Error = relay.Explain(err)
			out.Cause = err.Error()
		}
		return toJSON(out)
	}))
}

func toJSON[T any](value T) string {
	text, _ := json.Marshal(value) // the page's values hold only finite numbers and text
	return string(text)
}
