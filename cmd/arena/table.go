package main

import (
	"fmt"
	"io"
	"strconv"

	"github.com/stepwire/stepwire/cmd/arena/internal/player"
)

// The columns have fixed widths, so that a live readout holds still, and fit in
// 80 columns with a hash.
const (
	readoutRow = "%4v %-9v %10v %5v %10v %10v %8v %8v %6v"
	othersRow  = "%4v %-9v %10v %5v  %v"
	summaryRow = "%4v %-9v %6v %4v %9v %7v %7v %6v  %v\n"
)

// readout returns the lines under the pitch.
func readout(reports []player.Report) []string {
	rows := []string{fmt.Sprintf(readoutRow, "seat", "path", "round trip", "loss", "confirmed", "rollbacks", "deepest", "stalled", "forced")}
	for _, r := range reports {
		rows = append(rows, fmt.Sprintf(readoutRow, seatOf(r), r.Path, rttOf(r.Link), lossOf(r.Link), r.Ticks, r.Rollbacks, r.RollbackMax, r.StalledTicks, r.Forced))
	}
	return rows
}

func printSummary(w io.Writer, reports ...player.Report) {
	fmt.Fprintf(w, summaryRow, "seat", "path", "rtt", "loss", "rollbacks", "deepest", "stalled", "forced", "hash")
	for _, r := range reports {
		fmt.Fprintf(w, summaryRow, seatOf(r), r.Path, rttOf(r.Link), lossOf(r.Link), r.Rollbacks, r.RollbackMax, r.StalledTicks, r.Forced, r.Hash)
	}
}

func seatOf(r player.Report) string {
	if r.Seat < 0 {
		return "-"
	}
	return strconv.Itoa(r.Seat)
}

func rttOf(l player.Link) string { return fmt.Sprintf("%.0f ms", l.RTT) }

func lossOf(l player.Link) string { return fmt.Sprintf("%.0f%%", 100*l.Loss) }

func directVerdict(r player.Report) string {
	if r.Direct {
		return "Inputs also came by a direct path."
	}
	return "No input came sooner by a direct path. That needs another player with --direct, and NATs that allow it."
}
