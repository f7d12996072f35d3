package auth

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/golang-jwt/jwt/v5"
)

// latestDate is the end of the year 9999, in seconds since 1970. Any date after
// 1978 is greater if it is written in milliseconds.
const latestDate = 253402300799

// UnmarshalJSON reads the claims. Its errors are for whoever writes a backend, in
// any language, so they name the claim and speak of JSON's types.
func (b *tokenBody) UnmarshalJSON(data []byte) error {
	var raw struct{ Exp, Nbf, Iat, Aud json.RawMessage }
	if json.Unmarshal(data, &raw) != nil {
		return errors.New("the claims must be a JSON object")
	}
	if err := errors.Join(checkDate("exp", raw.Exp), checkDate("nbf", raw.Nbf)); err != nil {
		return err
	}
	if raw.Iat != nil && json.Unmarshal(raw.Iat, new(json.Number)) != nil {
		return errors.New(`"iat" must be a number`)
	}
	if raw.Aud != nil && json.Unmarshal(raw.Aud, new(jwt.ClaimStrings)) != nil {
		return errors.New(`"aud" must be a string or a list of them`)
	}

	type fields tokenBody // without this method
	err := json.Unmarshal(data, (*fields)(b))
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		claim := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		return fmt.Errorf("%q must be %s, not this %.32s", claim, jsonTypes[wrong.Type.Kind()], wrong.Value)
	}
	return err
}

var jsonTypes = map[reflect.Kind]string{
	reflect.String: "a string",
	reflect.Int:    "a whole number",
	reflect.Bool:   "true or false",
	reflect.Slice:  "a list",
}

// checkDate refuses a date that is not in seconds. As an expiry, it would never come.
func checkDate(claim string, raw json.RawMessage) error {
	if raw == nil || string(raw) == "null" {
		return nil
	}
	var number json.Number
	if json.Unmarshal(raw, &number) != nil {
		return fmt.Errorf("%q must be a number of seconds since 1970", claim)
	}
	if seconds, err := number.Float64(); err != nil || seconds > latestDate {
		return fmt.Errorf("%q is %.32s, which is after the year 9999: give seconds since 1970, not milliseconds", claim, number)
	}
	return nil
}
