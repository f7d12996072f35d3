package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/stepwire/stepwire/cmd/internal/cli"
)

// outputs are the files that a command writes. They are opened at once, so that
// a bad path fails before play begins, but emptied only at the first write, so
// that a command which fails to start destroys nothing.
type outputs struct {
	inUse []string // paths that must not be overwritten
	files []*outputFile
}

type outputFile struct {
	file             *os.File
	created, written bool
}

// open returns a writer for the file that a flag names, or nil if path is empty.
func (o *outputs) open(flag, path string) (io.Writer, error) {
	if path == "" {
		return nil, nil
	}
	existing, err := os.Stat(path)
	created := errors.Is(err, fs.ErrNotExist)
	for _, other := range o.inUse {
		if info, err := os.Stat(other); err == nil && info.Mode().IsRegular() && os.SameFile(existing, info) {
			return nil, cli.Usagef("%s would overwrite %s, which this command also uses; name another file", flag, other)
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	out := &outputFile{file: file, created: created}
	o.inUse, o.files = append(o.inUse, path), append(o.files, out)
	return out, nil
}

func (f *outputFile) Write(b []byte) (int, error) {
	if !f.written {
		f.written = true
		// Pipes and devices cannot be truncated, and need not be.
		if info, err := f.file.Stat(); err == nil && info.Mode().IsRegular() {
			if err := f.file.Truncate(0); err != nil {
				return 0, err
			}
		}
	}
	return f.file.Write(b)
}

func (o *outputs) close() (err error) {
	for _, f := range o.files {
		err = errors.Join(err, f.file.Close())
		if f.created && !f.written {
			err = errors.Join(err, os.Remove(f.file.Name()))
		}
	}
	return err
}
