package cluster

import (
	"os"
	"strings"
	"testing"
)

func TestOnlyTheNodesPasswordPromptIsAnswered(t *testing.T) {
	server, err := startPasswordServer("secret")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(socketVariable, server.Addr().String())
	direct := hostConfig{hostname: "n1.lab"}
	proxied := hostConfig{hostname: "n1.lab", proxied: true}
	for _, c := range []struct {
		hostConfig
		prompt, want string
	}{
		{proxied, "me@n1.lab's password: ", "secret\n"},
		{proxied, "(me@n1.lab) Password: ", "secret\n"},
		{direct, "Password: ", "secret\n"},
		{hostConfig{hostname: "n1.lab", keyAlias: "rack"}, "me@rack's password: ", "secret\n"},
		{proxied, "Password: ", ""},
		{proxied, "me@jump's password: ", ""},
		{proxied, "(me@jump) Password: ", ""},
		{direct, "(me@n1.lab) New password: ", ""},
		{direct, "(me@n1.lab) Verification code: ", ""},
		{direct, "Enter passphrase for key 'id_rsa': ", ""},
		{direct, "The authenticity of host 'n1.lab' can't be established.\n" +
			"Are you sure you want to continue connecting (yes/no/[fingerprint])? ", ""},
	} {
		t.Setenv(promptVariable, c.passwordPrompt())
		var answer strings.Builder
		if code := AnswerPrompt([]string{c.prompt}, &answer); answer.String() != c.want || (code == 0) != (c.want != "") {
			t.Errorf("%q got %q and exit code %d", c.prompt, &answer, code)
		}
	}
	server.close()
	if _, err := os.Stat(server.folder); err == nil {
		t.Error("the socket's folder is left")
	}
}
