#!/usr/bin/env bash
# Makes the README's picture, docs/report.png: the top of a run's report, beside its chart of distance. It needs Chromium.
#
#   testbed/screenshot.sh RUN
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

cp "$1/report.html" "$work"
chapter=$(grep -o '#chapter[0-9]*">Distance' "$work/report.html" | cut -d'"' -f1)
cat >"$work/both.html" <<HTML
<style>
  body { margin: 0; display: flex; overflow: hidden }
  iframe { flex: none; border: 0 }
</style>
<iframe src="report.html" style="width: 860px; height: 640px"></iframe>
<iframe src="report.html$chapter" style="width: 1300px; height: 1200px; zoom: 0.66; margin-top: -115px"></iframe>
HTML
# Chromium's sandbox does not start as root.
chromium --headless --no-sandbox --hide-scrollbars --window-size=1720,640 --screenshot="$root/docs/report.png" "file://$work/both.html"
