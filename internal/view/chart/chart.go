// Package chart lays out and draws figures. It knows nothing of records: each chart is drawn once, on
// a gonum canvas, which makes a PNG, an SVG file, or an SVG that follows a page's colour scheme.
package chart

import (
	"bytes"
	"fmt"
	"html"
	"image/png"
	"io"
	"regexp"
	"strconv"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// A Chart is one panel.
type Chart interface {
	size() point
	draw(*surface)
}

// sheet arranges panels of one size in a grid.
type sheet []Chart

func (s sheet) grid() (cols, rows int) {
	cols = 1
	if len(s) > 3 {
		cols = 2
	}
	return cols, (len(s) + cols - 1) / cols
}

func (s sheet) size() (w, h vg.Length) {
	cols, rows := s.grid()
	panel := s[0].size()
	return vg.Length(float64(cols) * panel.x), vg.Length(float64(rows) * panel.y)
}

func (s sheet) draw(canvas vg.Canvas) {
	cols, rows := s.grid()
	w, h := s.size()
	(&surface{canvas: canvas}).fill(Paper, box{hi: point{float64(w), float64(h)}}.corners()...)
	for i, panel := range s {
		canvas.Push()
		canvas.Translate(point{float64(i%cols) * panel.size().x, float64(rows-1-i/cols) * panel.size().y}.vg())
		panel.draw(&surface{canvas: canvas})
		canvas.Pop()
	}
}

// PNG draws one or more panels of the same kind.
func PNG(w io.Writer, panels ...Chart) error {
	canvas := vgimg.NewWith(vgimg.UseWH(sheet(panels).size()), vgimg.UseDPI(120))
	sheet(panels).draw(canvas)
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, canvas.Image())
}

// SVG draws one or more panels of the same kind.
func SVG(panels ...Chart) []byte {
	canvas := vgsvg.New(sheet(panels).size())
	sheet(panels).draw(canvas)
	var out bytes.Buffer
	canvas.WriteTo(&out) // a bytes.Buffer cannot fail
	return textElement.ReplaceAllFunc(out.Bytes(), holdWidth)
}

var textElement = regexp.MustCompile(`(style="[^"]*font-size:([\d.]+)px[^"]*")>([^<]*)</text>`)

// holdWidth keeps a text to the room that it was given, even where the reader has only a wider font.
func holdWidth(element []byte) []byte {
	parts := textElement.FindStringSubmatch(string(element))
	size, _ := strconv.ParseFloat(parts[2], 64) // gonum wrote it
	width := pen{size: size, bold: strings.Contains(parts[1], "bold")}.width(html.UnescapeString(parts[3]))
	return fmt.Appendf(nil, `%s textLength="%.1f" lengthAdjust="spacingAndGlyphs">%s</text>`,
		strings.Replace(parts[1], "Liberation Sans", sameMetricFonts, 1), width, parts[3])
}

// Labels are placed by Liberation Sans's metrics, which these fonts share.
const sameMetricFonts = "Liberation Sans,Arial,Helvetica,sans-serif"

// Text cannot match this, since its quotes are escaped.
var styleAttribute = regexp.MustCompile(`style="[^"]*"`)

// Inline returns an svg element whose colours are the variables that CSS defines.
func Inline(c Chart) string {
	var pairs []string
	for ink, shade := range palette {
		pairs = append(pairs, fmt.Sprintf("#%06X", shade.light), fmt.Sprintf("var(--ink%d)", ink))
	}
	svg := string(SVG(c))
	return styleAttribute.ReplaceAllStringFunc(svg[strings.Index(svg, "<svg"):], strings.NewReplacer(pairs...).Replace)
}

// CSS defines the colours of Inline charts, in light and dark.
func CSS() string {
	var light, dark strings.Builder
	for ink, shade := range palette {
		fmt.Fprintf(&light, "--ink%d:#%06x;", ink, shade.light)
		fmt.Fprintf(&dark, "--ink%d:#%06x;", ink, shade.dark)
	}
	return fmt.Sprintf(":root{%s}@media (prefers-color-scheme:dark){:root{%s}}", &light, &dark) + heatCSS()
}
