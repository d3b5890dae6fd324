package chart

import (
	"fmt"
	"strings"
)

// A Shade fills a cell of a Heat. After Void, each is worse than the one before.
type Shade uint8

const (
	Blank Shade = iota // nothing was measured
	Void               // there is nothing to measure
	Usual
	Low
	Lower
	Lowest
	Broken
)

// Usual is blue, to be told from the warm shades without seeing red and green. Words have a contrast of 4.5 on each.
var shades = [...]struct{ light, lightWords, dark, darkWords uint32 }{
	Blank:  {0xffffff, 0x566172, 0x171c24, 0xa0abba},
	Void:   {0xe8ebf0, 0x566172, 0x272e39, 0xa0abba},
	Usual:  {0xa8cbee, 0x1b2430, 0x2a5584, 0xe6eaf0},
	Low:    {0xfad55c, 0x1b2430, 0xe8cf6a, 0x11151b},
	Lower:  {0xf08a2c, 0x1b2430, 0xf08a2c, 0x11151b},
	Lowest: {0xc81e2b, 0xffffff, 0xff5257, 0x11151b},
	Broken: {0x2b1240, 0xffffff, 0xf3e3ff, 0x11151b},
}

func heatCSS() string {
	var light, dark strings.Builder
	for i, shade := range shades {
		const rule = ".heat .s%d{fill:#%06x}.heat .on%[1]d{fill:#%06[3]x}"
		fmt.Fprintf(&light, rule, i, shade.light, shade.lightWords)
		fmt.Fprintf(&dark, rule, i, shade.dark, shade.darkWords)
	}
	return fmt.Sprintf("%s@media (prefers-color-scheme:dark){%s}", &light, &dark)
}
