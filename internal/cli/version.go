package cli

import (
	"runtime/debug"
	"strings"
)

const release = "0.1.0"

// version adds the commit, where the build recorded one.
func version() string {
	text := release
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return text
	}
	for _, setting := range build.Settings {
		if setting.Key == "vcs.revision" {
			text += "+" + setting.Value[:min(12, len(setting.Value))]
		}
		if setting.Key == "vcs.modified" && setting.Value == "true" && strings.Contains(text, "+") {
			text += ".modified"
		}
	}
	return text
}
