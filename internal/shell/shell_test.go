package shell

import (
	"os/exec"
	"strings"
	"testing"
)

func TestOnlyWhatNeedsQuotesHasThem(t *testing.T) {
	const want = `ridgeline --env A=1 me@n01:/a,b 'gpu[1-2]' '' '=a'`
	if got := Line("ridgeline", "--env", "A=1", "me@n01:/a,b", "gpu[1-2]", "", "=a"); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAShellReadsBackEachWord(t *testing.T) {
	words := []string{"", "a b", "it's", `"$HOME"`, "`echo a`", "*", "~", "a\nb", "a\n", `\`, "#", "a;b", "é"}
	out, err := exec.Command("sh", "-c", Line(append([]string{"printf", "%s|"}, words...)...)).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(out) != want {
		t.Errorf("got %q, %v", out, err)
	}
}
