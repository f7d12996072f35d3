package fixed

// Int is the old name of FromInt.
func Int[T ~int | ~int8](n T) Num { return FromInt(n) }

// Float is the old name of FromFloat.
func Float(f float64) Num { return FromFloat(f) }
