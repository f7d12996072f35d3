package fixed

import "math/bits"

// Vec is a point or a direction in the plane. Add and Sub wrap on overflow, as Go's
// operators do. Every other method rounds each product as [Num.Mul] does, and its
// result stops at [Min] and [Max].
type Vec struct{ X, Y Num }

// Polar returns the vector with the given length and angle from the X axis. Like
// Rotate, it is good to about one part in 65,536 of the length.
func Polar(length, angle Num) Vec {
	return Vec{length.Mul(angle.Cos()), length.Mul(angle.Sin())}
}

// Add returns v plus w.
func (v Vec) Add(w Vec) Vec { return Vec{v.X + w.X, v.Y + w.Y} }

// Sub returns v minus w.
func (v Vec) Sub(w Vec) Vec { return Vec{v.X - w.X, v.Y - w.Y} }

// Scale returns v times k.
func (v Vec) Scale(k Num) Vec { return Vec{v.X.Mul(k), v.Y.Mul(k)} }

// Dot returns the dot product of v and w.
func (v Vec) Dot(w Vec) Num { return times(v.X, w.X).plus(times(v.Y, w.Y)).num() }

// Cross returns the signed area that v and w span: positive if w's angle is
// greater than v's by less than half a turn.
func (v Vec) Cross(w Vec) Num { return times(v.X, w.Y).minus(times(v.Y, w.X)).num() }

// Len returns the length of v, rounded down and stopping at [Max]. The squares
// are exact, so tiny and huge vectors are measured as well as any.
func (v Vec) Len() Num { return signed(v.magnitude(), false) }

func (v Vec) magnitude() uint64 {
	xHi, xLo := bits.Mul64(v.X.magnitude(), v.X.magnitude())
	yHi, yLo := bits.Mul64(v.Y.magnitude(), v.Y.magnitude())
	lo, carry := bits.Add64(xLo, yLo, 0)
	return root(xHi+yHi+carry, lo)
}

// WithLen returns the vector of the given length in the direction of v. The
// zero vector stays zero, and a negative length points the other way.
func (v Vec) WithLen(length Num) Vec {
	// A short vector's length has few digits, so lengthen it first.
	if spare := 63 - bits.Len64(v.X.magnitude()|v.Y.magnitude()); spare > 0 {
		v = Vec{v.X << spare, v.Y << spare}
	}
	current := v.magnitude()
	return Vec{v.X.scale(length, current), v.Y.scale(length, current)}
}

// Limit returns v, shortened to the given length if it is longer. A negative
// length counts as zero.
func (v Vec) Limit(length Num) Vec {
	length = max(length, 0)
	if v.magnitude() <= uint64(length) {
		return v
	}
	return v.WithLen(length)
}

// Angle returns the angle of v from the X axis, from -[Pi] to Pi.
func (v Vec) Angle() Num { return Atan2(v.Y, v.X) }

// Rotate returns v turned by angle, from the X axis toward the Y axis.
func (v Vec) Rotate(angle Num) Vec {
	turn := Vec{angle.Sin(), angle.Cos()}
	return Vec{v.Cross(turn), v.Dot(turn)}
}
