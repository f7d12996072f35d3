package report

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Funcs(template.FuncMap{"image": image}).Parse(pageSource))

// image makes a chart a data URL, so that the page needs no other file and no chart can run a script.
func image(c Chart) (template.URL, error) {
	svg, err := render(c)
	return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg)), err
}

// WriteHTML writes the report as one page that loads nothing else.
func (r Report) WriteHTML(w io.Writer) error { return page.Execute(w, r) }

// PageName is the HTML report's name in the folder given to Save.
const PageName = "report.html"

// Save writes the page, results.json and an SVG file for each chart into dir, which must exist.
func (r Report) Save(dir string) error {
	results, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	var html bytes.Buffer
	if err := r.WriteHTML(&html); err != nil {
		return err
	}
	files := map[string][]byte{"results.json": append(results, '\n'), PageName: html.Bytes()}
	for _, s := range r.Sections {
		for _, t := range s.Tables {
			for _, chart := range t.Charts {
				stem := fileStem(chart.name())
				name := stem + ".svg"
				for n := 2; files[name] != nil; n++ {
					name = fmt.Sprintf("%s-%d.svg", stem, n)
				}
				if files[name], err = render(chart); err != nil {
					return err
				}
			}
		}
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o666); err != nil {
			return err
		}
	}
	return nil
}

var notInFileNames = regexp.MustCompile(`[^a-z0-9]+`)

func fileStem(name string) string {
	const longest = 80
	stem := notInFileNames.ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(stem[:min(len(stem), longest)], "-")
}
