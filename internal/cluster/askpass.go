package cluster

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
)

// These tell a copy of this program that ssh has run it to answer a prompt: where the password is to be had,
// and whose prompt may have it.
const socketVariable, promptVariable = "RIDGELINE_ASKPASS", "RIDGELINE_ASKPASS_PROMPT"

// A passwordDesk hands out the password on a socket in a private folder, while the nodes are being logged in to.
// In ssh's environment it would last for the whole run, and reach every ProxyCommand.
type passwordDesk struct {
	net.Listener
	program, folder string
}

func openPasswordDesk(password string) (d *passwordDesk, err error) {
	d = new(passwordDesk)
	if d.program, err = os.Executable(); err != nil {
		return nil, err
	}
	// The path of a socket may be no longer than about 100 bytes, which $TMPDIR can be.
	for _, parent := range []string{os.TempDir(), "/tmp"} {
		if d.folder, err = os.MkdirTemp(parent, "ridgeline"); err != nil {
			continue
		}
		if d.Listener, err = net.Listen("unix", filepath.Join(d.folder, "askpass")); err == nil {
			go d.serve(password)
			return d, nil
		}
		os.Remove(d.folder)
	}
	return nil, fmt.Errorf("cannot pass the password to ssh: %w", err)
}

func (d *passwordDesk) serve(password string) {
	for {
		conn, err := d.Accept()
		if err != nil {
			return
		}
		fmt.Fprintln(conn, password)
		conn.Close()
	}
}

func (d *passwordDesk) close() {
	d.Close()
	os.Remove(d.folder)
}

// environment makes ssh ask this program. Before OpenSSH 8.4, that takes a DISPLAY and no terminal.
func (d *passwordDesk) environment(r route) []string {
	return append(os.Environ(), "SSH_ASKPASS="+d.program, "SSH_ASKPASS_REQUIRE=force", "DISPLAY="+cmp.Or(os.Getenv("DISPLAY"), "none"),
		socketVariable+"="+d.Addr().String(), promptVariable+"="+r.passwordPrompt())
}

// passwordPrompt matches the node's request for a password, and so no question about a host key, a key's passphrase,
// a one-time code, a new password or a jump host.
func (r route) passwordPrompt() string {
	login := `[^\s(]+@` + regexp.QuoteMeta(cmp.Or(r.keyAlias, r.hostname))
	asker := `\(` + login + `\) `
	if !r.proxied {
		asker = "(" + asker + ")?" // older versions do not say who asks
	}
	return `(?i)^(` + login + `'s password|` + asker + `password( for \S+)?): *$`
}

// AskedForPassword reports whether ssh has run this process to answer a prompt.
func AskedForPassword() bool { return os.Getenv(socketVariable) != "" }

// AnswerPrompt takes ssh's arguments and returns an exit code. ssh takes anything but 0 for a refusal.
func AnswerPrompt(args []string, answer io.Writer) int {
	wanted, err := regexp.Compile(os.Getenv(promptVariable))
	if err != nil || wanted.String() == "" || len(args) != 1 || !wanted.MatchString(args[0]) {
		return 1
	}
	desk, err := net.Dial("unix", os.Getenv(socketVariable))
	if err != nil {
		return 1
	}
	defer desk.Close()
	if _, err := io.Copy(answer, desk); err != nil {
		return 1
	}
	return 0
}
