package settings

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/alecthomas/kong"
)

const (
	projectPrefix = "STEPWIRE_"
	envPrefix     = projectPrefix + "RELAY_"
)

// sharedFlags mean the same to every command that has them.
var sharedFlags = []string{"state-dir", "token-audience"}

// variable returns the environment variable that stands in for a flag.
func variable(flag string) string {
	return envPrefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// UseEnvironment makes environ, in the form of os.Environ, supply the flags of
// the serve command, and other commands' sharedFlags, where the command line
// leaves them out. It refuses a variable that looks like a mistyped setting.
func UseEnvironment(ctx *kong.Context, environ []string) error {
	known := map[string]bool{}
	for _, command := range ctx.Model.Children {
		for _, flag := range command.Flags {
			if command.Name == "serve" {
				known[variable(flag.Name)] = true
			}
		}
	}
	values := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if known[name] {
			// Environment files written on Windows leave a carriage return.
			values[name] = strings.TrimSpace(value)
		} else if err := checkUnknown(name, value, known); err != nil {
			return err
		}
	}
	ctx.AddResolver(kong.ResolverFunc(func(_ *kong.Context, at *kong.Path, flag *kong.Flag) (any, error) {
		name := variable(flag.Name)
		if values[name] == "" || at.Command == nil || at.Command.Name != "serve" && !slices.Contains(sharedFlags, flag.Name) {
			return nil, nil
		}
		// A trial parse, so that the error says where the value came from.
		scanner := kong.Scan().PushTyped(values[name], kong.FlagValueToken)
		if err := flag.Mapper.Decode(&kong.DecodeContext{Value: flag.Value, Scan: scanner}, reflect.New(flag.Target.Type()).Elem()); err != nil {
			return nil, fmt.Errorf("from %s: %w", name, err)
		}
		return values[name], nil
	}))
	return nil
}

// checkUnknown refuses every unknown name under the relay's prefix. Elsewhere
// under the project's, which other programs share, it refuses only near misses.
func checkUnknown(name, value string, known map[string]bool) error {
	upper := strings.ToUpper(name)
	if !strings.HasPrefix(upper, projectPrefix) || fromKubernetes(upper, value) {
		return nil
	}
	nearest, distance := "", 3
	for _, candidate := range slices.Sorted(maps.Keys(known)) {
		short := projectPrefix + strings.TrimPrefix(candidate, envPrefix)
		d := levenshtein.ComputeDistance(upper, candidate)
		if upper == short {
			d = 0
		}
		if d < distance {
			nearest, distance = candidate, d
		}
	}
	switch {
	case nearest != "":
		return fmt.Errorf("unknown setting %s in the environment; did you mean %s?", name, nearest)
	case strings.HasPrefix(upper, envPrefix):
		return fmt.Errorf("unknown setting %s in the environment", name)
	}
	return nil
}

// fromKubernetes recognises the variables that every pod is given for a
// service named stepwire-relay, or stepwire-relay-anything.
func fromKubernetes(name, value string) bool {
	return strings.HasSuffix(name, "_SERVICE_HOST") || strings.Contains(name, "_SERVICE_PORT") ||
		strings.Contains(name, "_PORT_") && (strings.Contains(name, "_TCP") || strings.Contains(name, "_UDP")) ||
		strings.HasSuffix(name, "_PORT") && strings.Contains(value, "://")
}
