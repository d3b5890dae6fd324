package chart

import "image/color"

// An Ink is a colour by its role, so that it can differ between light and dark.
type Ink int

const (
	Text  Ink = iota
	Muted     // secondary text
	Faint     // axes and leader lines
	Grid
	Paper // the background
	Wash  // the band of a range
	firstSeries
)

// SeriesInks is how many series have colours of their own.
const SeriesInks = len(palette) - int(firstSeries)

// Series is the ink of the i-th series.
func Series(i int) Ink { return firstSeries + Ink(i%SeriesInks) }

// palette has each ink's RGB in the light and dark schemes.
// Text, Muted and the series are used for text, so each has a contrast of 4.5 with Paper.
var palette = [...]struct{ light, dark uint32 }{
	Text:  {0x1b2430, 0xe6eaf0},
	Muted: {0x566172, 0xa0abba},
	Faint: {0x9aa4b2, 0x667182},
	Grid:  {0xe8ebf0, 0x272e39},
	Paper: {0xffffff, 0x171c24},
	Wash:  {0xdceaf8, 0x1f3047},
	{0x1565c0, 0x6cb2ff},
	{0xb85300, 0xffa657},
	{0x0b7a5b, 0x4fd1a5},
	{0x8a3fc7, 0xc9a0ff},
	{0xc2255c, 0xff8fb1},
	{0x7a6a00, 0xd9c94a},
	{0x0b7285, 0x5fd4e8},
	{0x7c4a32, 0xd1a68f},
}

func (i Ink) color() color.Color {
	rgb := palette[i].light
	return color.RGBA{R: uint8(rgb >> 16), G: uint8(rgb >> 8), B: uint8(rgb), A: 0xff}
}
