package fields

import (
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strconv"
	"strings"
)

const (
	maxRunes = 60 // shown of a value or a key
	maxDepth = 4  // of the values within a value that are written out
	maxItems = 16 // written out of an array or a slice
)

// describePair writes two values that differ, so that they read differently.
func describePair(a, b reflect.Value) (string, string) {
	textA, textB := describe(a), describe(b)
	if a.CanFloat() && textA == textB {
		bits := func(v reflect.Value) string { return fmt.Sprintf("NaN(%#x)", math.Float64bits(v.Float())) }
		return bits(a), bits(b)
	}
	runesA, runesB := []rune(textA), []rune(textB)
	common := 0
	for common < min(len(runesA), len(runesB)) && runesA[common] == runesB[common] {
		common++
	}
	if skip := common - maxRunes/2; skip > 0 {
		textA, textB = "…"+string(runesA[skip:]), "…"+string(runesB[skip:])
	}
	return shorten(textA), shorten(textB)
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "…"
	}
	return text
}

// describe writes a value without any address. It calls none of the value's methods.
func describe(v reflect.Value) string { return describeTo(v, maxDepth) }

func describeTo(v reflect.Value, depth int) string {
	switch v.Kind() {
	case reflect.Struct:
		return list("{", v.NumField(), v.Field, "}", depth)
	case reflect.Array, reflect.Slice:
		return list("[", v.Len(), v.Index, "]", depth)
	case reflect.Map:
		return "a map of " + itoa(v.Len())
	case reflect.Pointer, reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return describeReference(v, depth)
	case reflect.String:
		return strconv.Quote(v.String())
	case reflect.Bool:
		return strconv.FormatBool(v.Bool())
	case reflect.Float32, reflect.Float64:
		return strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits())
	case reflect.Complex64, reflect.Complex128:
		return strconv.FormatComplex(v.Complex(), 'g', -1, v.Type().Bits())
	}
	if v.CanInt() {
		return strconv.FormatInt(v.Int(), 10)
	}
	return strconv.FormatUint(v.Uint(), 10)
}

func describeReference(v reflect.Value, depth int) string {
	switch {
	case v.IsNil():
		return "nil"
	case v.Kind() == reflect.Func:
		name := runtime.FuncForPC(v.Pointer()).Name()
		return strings.TrimSuffix(name[strings.LastIndex(name, "/")+1:], "-fm")
	case v.Kind() == reflect.Chan:
		return "a channel that holds " + itoa(v.Len())
	case v.Kind() == reflect.UnsafePointer || depth == 0:
		return "a pointer"
	case v.Kind() == reflect.Interface:
		return fmt.Sprintf("%v(%s)", v.Elem().Type(), describeTo(v.Elem(), depth))
	}
	return "&" + describeTo(v.Elem(), depth-1)
}

func list(opening string, n int, item func(int) reflect.Value, closing string, depth int) string {
	var items []string
	for i := 0; i < min(n, maxItems) && depth > 0; i++ {
		items = append(items, describeTo(item(i), depth-1))
	}
	if len(items) < n {
		items = append(items, "…")
	}
	return opening + strings.Join(items, " ") + closing
}
