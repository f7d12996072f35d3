package replay

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzFile(f *testing.F) {
	file, _, _ := record(f, 35)
	f.Add(file)
	f.Fuzz(func(t *testing.T, file []byte) {
		if r, err := NewReader(bytes.NewReader(file)); err == nil {
			requireWellFormed(t, r)
		}
	})
}

// FuzzHeader and FuzzRecord get past the CRC, which stops nearly all of FuzzFile's inputs.
func FuzzHeader(f *testing.F) {
	f.Add(`{"game":"a","match":1,"rules":{"seats":2,"input_size":1,"buttons":"AQ==","late":"wait"},"seed":"5","seats":"3","choices":["AQ==",null]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := NewReader(withHeader(text)); err == nil {
			setup := r.Header().Setup
			require.Equal(t, setup.Rules.WithDefaults(), setup.Rules)
			require.Len(t, setup.Choices, setup.Rules.Seats)
			require.NoError(t, setup.Rules.Validate())
		}
	})
}

func FuzzRecord(f *testing.F) {
	f.Add([]byte{kindFrame, flagCommands, 0b100, 1, 7, 7, 1, 2, 1, 'x'})
	f.Add([]byte{kindState, 4, 1, 2, 3})
	f.Add([]byte{kindCrash, 4, timingPredicted})
	f.Fuzz(func(t *testing.T, record []byte) {
		if len(record) == 0 || len(record) > maxDecoded {
			return // a Writer makes no such record
		}
		r, err := NewReader(bytes.NewReader(handmade(t, record)))
		require.NoError(t, err)
		requireWellFormed(t, r)
	})
}

func requireWellFormed(t *testing.T, r *Reader) {
	w, err := NewWriter(io.Discard, r.Header())
	require.NoError(t, err)
	for entry, err := r.Next(); err == nil; entry, err = r.Next() {
		if entry.Frame != nil {
			require.NoError(t, w.fits(entry.Frame))
		}
	}
}
