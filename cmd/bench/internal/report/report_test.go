package report

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/stepwire/stepwire/cmd/bench/internal/stats"
)

type sample struct {
	Link string `json:"link"`
}

func (sample) Benchmark() string { return "sample" }

const awkward = "../<script>&\x1b[2J"

func example() Report {
	tail := TailChart{Name: awkward, Title: awkward, Lines: []Line{
		{Label: awkward, Points: []stats.TailPoint{{OneIn: 2, Ms: 0}, {OneIn: 100, Ms: 90}}},
		{Label: "too few samples"},
	}}
	tradeOff := TradeOffChart{Name: "cost", Title: awkward, Floor: 50, Points: []Point{{Label: awkward}}, Curve: []Point{{X: 4, Y: 90}}}
	return Report{Sections: []Section{{
		Title: "Latency",
		Tables: []Table{
			{Title: awkward, Columns: []string{"transport", "p99"}, Rows: [][]string{{"kcp", "7"}, {awkward, "1234"}}, Charts: []Chart{tail}},
			{Columns: []string{"bars"}, Charts: []Chart{BarChart{Name: awkward, Bars: []Bar{{Label: "kcp", Value: 3}}}}},
			{Columns: []string{"nothing"}, Charts: []Chart{TailChart{Name: "empty"}, TradeOffChart{Name: "bare"}, tradeOff}},
		},
		Goals:    []Goal{Ratio("loss5", "p99", 30, 100, "kcp", 0.5), Ratio("loss5", "bytes", 1, 0, "kcp", 0.5)},
		Warnings: []string{"The link ran late."},
		Results:  Results([]sample{{awkward}}),
	}}}
}

func TestGoalsAreJudgedAtTheirLimits(t *testing.T) {
	assert.True(t, Ratio("", "", 1, 2, "", 0.5).Met)
	assert.False(t, Ratio("", "", 1, 2, "", 0.5).Strictly().Met)
	assert.False(t, Ratio("", "", 1.001, 2, "", 0.5).Met)
	assert.False(t, Ratio("", "", 1, -2, "", 0.5).Met, "a peer that added no delay is not beaten")
}

func TestJSONListsResultsGoalsAndWarnings(t *testing.T) {
	text, err := json.Marshal(example())
	require.NoError(t, err)
	var got struct {
		Results  []map[string]string
		Goals    []Goal
		Warnings []string
	}
	require.NoError(t, json.Unmarshal(text, &got))
	assert.Equal(t, []map[string]string{{"benchmark": "sample", "link": awkward}}, got.Results)
	assert.Equal(t, example().Sections[0].Goals, got.Goals)
	assert.Equal(t, []string{"The link ran late."}, got.Warnings)
}

func TestTextShowsWarningsButNoGoalsAndObeysNoEscape(t *testing.T) {
	var out strings.Builder
	example().WriteText(&out)
	assert.NotContains(t, out.String(), "loss5: p99")
	assert.Contains(t, out.String(), "Warning: The link ran late.")
	assert.NotContains(t, out.String(), "\x1b")
}

func TestSavedReportStandsAloneAndKeepsTextAsText(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, example().Save(dir))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
		files[entry.Name()] = string(content)
		assert.NotContains(t, string(content), "<script", entry.Name())
	}
	require.Len(t, files, 7)
	assert.Equal(t, 5, strings.Count(files[PageName], `src="data:image/svg`))
	assert.Equal(t, 5, strings.Count(files[PageName], `src=`))
	assert.NotContains(t, files[PageName], "href=")
	for _, name := range []string{"script-2j.svg", "script-2j-2.svg", "empty.svg", "bare.svg", "cost.svg"} {
		assert.NoError(t, xml.Unmarshal([]byte(files[name]), new(struct{})), name)
	}
}

func TestAMarkdownTableKeepsTextInItsCell(t *testing.T) {
	var out strings.Builder
	Table{Title: "Tails", Columns: []string{"", "a|<b>"}, Rows: [][]string{{"kcp", "7"}}}.writeMarkdown(&out)
	assert.Equal(t, `
Tails

|     | a\|\<b> |
|-----|--------:|
| kcp |       7 |
`, out.String())
}

func TestACurveLeavesOutSettingsThatAreWorseBothWays(t *testing.T) {
	got := frontier([]Point{{X: 9, Y: 60}, {X: 4, Y: 200}, {X: 7, Y: 95}, {X: 6, Y: 90}})
	assert.Equal(t, plotter.XYs{{X: 4, Y: 200}, {X: 6, Y: 90}, {X: 9, Y: 60}}, got)
}

func TestLabelsOfOneSpotDoNotCoverEachOther(t *testing.T) {
	frame, size := vg.Rectangle{Max: vg.Point{X: 500, Y: 200}}, vg.Point{X: 60, Y: 10}
	var taken []vg.Rectangle
	for range 10 {
		centre, _ := place(vg.Point{X: 480, Y: 20}, size, frame, taken)
		box := around(centre, size)
		require.True(t, within(box, frame))
		for _, other := range taken {
			require.False(t, overlap(box, other))
		}
		taken = append(taken, box)
	}
}

func TestAxesEndOnRoundNumbers(t *testing.T) {
	for _, c := range []struct{ x, below, above float64 }{{43, 20, 50}, {50, 50, 50}, {0.03, 0.02, 0.05}, {9790, 5000, 10000}} {
		assert.InEpsilon(t, c.below, roundTo(c.x, -1), 1e-9)
		assert.InEpsilon(t, c.above, roundTo(c.x, +1), 1e-9)
	}
}
