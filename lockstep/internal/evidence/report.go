package evidence

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	reportFormat = 1

	// maxReportBytes bounds a report's JSON, since a small file can unpack to any size.
	maxReportBytes = 1 << 30
)

// A Report is a Case as a file: JSON in gzip. Setup and Frame are package lockstep's.
type Report[Setup, Frame any] struct {
	Format int        `json:"desync_report"`
	Setup  Setup      `json:"setup"`
	Seats  wire.Seats `json:"seats"` // the writer's
	Tick   wire.Tick  `json:"tick"`

	// The frames go on from Start, which is nil if they were lost.
	Start  *State                 `json:"start"`
	Frames []ReportedFrame[Frame] `json:"frames"`

	// Ours holds the writer's states after Tick, and Theirs the other side's.
	Ours   []State `json:"ours"`
	Theirs []State `json:"theirs"`
}

// A ReportedFrame is a frame, and the writer's checksum after it or zero.
type ReportedFrame[Frame any] struct {
	Frame    Frame  `json:"frame"`
	Checksum uint64 `json:"checksum,string"`
}

// Write writes the report.
func (r Report[Setup, Frame]) Write(w io.Writer) error {
	r.Format = reportFormat
	packed := gzip.NewWriter(w)
	if err := json.NewEncoder(packed).Encode(r); err != nil {
		return err
	}
	return packed.Close()
}

// Read fills r from a file.
func (r *Report[Setup, Frame]) Read(file io.Reader) error {
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return fmt.Errorf("it is not a file from Session.WriteDesyncReport: %w", err)
	}
	text, err := io.ReadAll(io.LimitReader(unpacked, maxReportBytes+1))
	switch {
	case err != nil:
		return fmt.Errorf("it is cut short or damaged: %w", err)
	case len(text) > maxReportBytes:
		return errors.New("it unpacks to more than 1 GiB")
	}
	err = json.Unmarshal(text, r)
	switch {
	case r.Format > reportFormat:
		return fmt.Errorf("it is in format %d, and this version reads %d", r.Format, reportFormat)
	case err != nil:
		return fmt.Errorf("it is not a file from Session.WriteDesyncReport: %w", err)
	case r.Format != reportFormat:
		return errors.New("it is not a file from Session.WriteDesyncReport")
	}
	return nil
}
