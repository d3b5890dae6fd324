package cvs

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
)

// placeholders lists each of a config's placeholders, followed by its value. One that has no value is left out, and so stays in the text.
func placeholders(c Cluster, runDir string) []string {
	login := cmp.Or(c.User, userID())
	homes := cmp.Or(c.HomeMountDir, "home")
	list := []string{
		"{user-id}", login, "{user}", login, "{home}", homeOf(login, homes),
		"{home-mount-dir}", homes, "{node-dir-name}", cmp.Or(c.NodeDirName, "root"),
	}
	if absolute, err := filepath.Abs(runDir); err == nil && runDir != "" {
		list = append(list, "{run_dir}", absolute)
	}
	return list
}

// homeOf returns a login's home directory on this machine, as CVS does, or /homes/login for one that only the nodes have.
func homeOf(login, homes string) string {
	if home, err := os.UserHomeDir(); err == nil && login == userID() {
		return home
	}
	if account, err := user.Lookup(login); err == nil {
		return account.HomeDir
	}
	return filepath.Join("/", homes, login)
}

var (
	shellHome = regexp.MustCompile(`^(~|\$HOME|\$\{HOME\})(/|$)`)
	unfilled  = regexp.MustCompile(`\{[\w-]{1,40}\}`)
)

// path returns the value as a path. It replaces a leading ~ or $HOME with {home}, since no shell will see it.
func (v value) path() string {
	path := v.text()
	if home := shellHome.FindStringSubmatch(path); home != nil {
		path = v.placeholders.Replace("{home}") + path[len(home[1]):]
	}
	if left := unfilled.FindString(path); left != "" {
		v.warn("%s holds %s, which has no value here and stays as it is", v.name, left)
	}
	return path
}
