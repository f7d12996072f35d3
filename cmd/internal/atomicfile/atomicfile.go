// Package atomicfile replaces files so that a crash or a power cut leaves the
// old contents or the new, and never a part.
package atomicfile

import (
	"cmp"
	"os"
	"path/filepath"
)

// Write replaces the file at path. Only its owner may read the new one.
func Write(path, text string) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".new-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name()) //nolint:errcheck // It is gone once renamed.
	_, err = f.WriteString(text)
	if err := cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return Rename(f.Name(), path)
}

// Rename is [os.Rename], made to survive a power cut on the systems that can.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(to)); err == nil {
		_ = dir.Sync() // Windows cannot sync a directory.
		dir.Close()
	}
	return nil
}
