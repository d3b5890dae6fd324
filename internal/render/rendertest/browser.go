//go:build long

package rendertest

import (
	"bytes"
	"context"
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"ridgeline/internal/render"
)

//go:embed inspect.js
var inspectScript string

// An inspection is what inspect.js sees.
type inspection struct {
	Text, Background               string
	Charts, Foreign, Overflow      int
	Illegible, Collisions, Clipped []string
}

// StartBrowser starts headless Chromium. Without one it skips the test, or fails it if RIDGELINE_REQUIRE_BROWSER is 1.
func StartBrowser(t *testing.T) context.Context {
	var path string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if found, err := exec.LookPath(name); err == nil && path == "" {
			path = found
		}
	}
	if path == "" {
		if os.Getenv("RIDGELINE_REQUIRE_BROWSER") == "1" {
			t.Fatal("Chromium is required, and is not on PATH")
		}
		t.Skip("the page was not tested: Chromium is not on PATH")
	}
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.Headless, chromedp.Flag("no-sandbox", os.Geteuid() == 0)}
	switches := []string{
		"disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync",
	}
	for _, name := range switches {
		options = append(options, chromedp.Flag(name, true))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

// watch returns a function that lists the page's requests and console messages so far.
func watch(t *testing.T, ctx context.Context) func() []string {
	var mu sync.Mutex
	var events []string
	Must(t, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			events = append(events, "request "+e.Request.URL)
		case *cdplog.EventEntryAdded:
			events = append(events, "log "+e.Entry.Text)
		case *runtime.EventConsoleAPICalled, *runtime.EventExceptionThrown:
			events = append(events, "a script ran")
		}
	}))
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(events)
	}
}

// InspectPage checks that the page is legible on light, dark and narrow screens, holds the wanted texts,
// and has the given number of large charts.
func InspectPage(t *testing.T, ctx context.Context, name string, in render.Input, charts int, wanted ...string) {
	events := watch(t, ctx)
	var page bytes.Buffer
	Must(t, render.Files(in)[0].Write(&page))
	path := filepath.Join(t.TempDir(), "report.html")
	Must(t, os.WriteFile(path, page.Bytes(), 0o600))
	Must(t, chromedp.Do(ctx, chromedp.Navigate("file://"+path)))

	for _, screen := range []struct {
		name, scheme, background string
		width                    int64
	}{
		{name: name + "-light", scheme: "light", background: "rgb(245, 246, 248)", width: 1280},
		{name: name + "-dark", scheme: "dark", background: "rgb(15, 19, 25)", width: 1280},
		{name: name + "-narrow", scheme: "light", background: "rgb(245, 246, 248)", width: 390},
	} {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}},
		})
		Must(t, err)
		Must(t, chromedp.Do(ctx, chromedp.EmulateViewport(screen.width, 900)))
		seen, err := chromedp.Run(ctx, chromedp.Evaluate[inspection](inspectScript))
		Must(t, err)
		if *Screenshots != "" {
			picture, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
			Must(t, err)
			Must(t, os.WriteFile(filepath.Join(*Screenshots, screen.name+".png"), picture, 0o644))
		}
		for _, want := range wanted {
			if !strings.Contains(seen.Text, want) {
				t.Errorf("%s: the page does not say %q", screen.name, want)
			}
		}
		seen.Text = ""
		defects := seen.Foreign + seen.Overflow + len(seen.Illegible) + len(seen.Collisions) + len(seen.Clipped)
		if seen.Charts != charts || seen.Background != screen.background || defects > 0 {
			t.Errorf("%s: %+v", screen.name, seen)
		}
	}
	if got := events(); len(got) != 1 || !strings.HasPrefix(got[0], "request file://") {
		t.Errorf("want one request, for the page itself; got %q", got)
	}
}
