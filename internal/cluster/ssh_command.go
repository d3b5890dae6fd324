package cluster

import (
	"context"
	_ "embed"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

//go:embed bootstrap.sh
var bootstrapScript string

// A route is what the user's own configuration says about a host.
type route struct {
	hostname, keyAlias  string
	proxied, hasTimeout bool
}

// route asks ssh, which connects to nothing for this. A bad configuration is left for the login to report.
func (s SSH) route(ctx context.Context, host string) (r route) {
	command := exec.CommandContext(ctx, "ssh", append(s.options(), "-G", "--", host)...)
	command.WaitDelay = time.Second
	settings, _ := command.Output()
	for line := range strings.Lines(string(settings)) {
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name {
		case "hostname":
			r.hostname = value
		case "hostkeyalias":
			r.keyAlias = value
		case "proxyjump", "proxycommand":
			r.proxied = true
		case "connecttimeout":
			r.hasTimeout = value != "none"
		}
	}
	return r
}

// turn is how long a login may hold up the next. After it, a jump host has long since let us in, and the silence is the node's.
func (r route) turn() time.Duration {
	if r.proxied {
		return 5 * time.Second
	}
	return time.Second
}

func (s SSH) options() []string {
	args := []string{"-T", "-e", "none", "-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none"}
	for _, option := range [][2]string{{"-F", s.ConfigFile}, {"-l", s.User}, {"-i", s.KeyFile}} {
		if option[1] != "" {
			args = append(args, option[:]...)
		}
	}
	return args
}

func (s SSH) command(host string, r route) *exec.Cmd {
	args := s.options()
	if s.desk == nil {
		args = append(args, "-o", "BatchMode=yes")
	} else {
		// A wrong password is not tried again, lest it lock the account.
		args = append(args, "-o", "BatchMode=no", "-o", "NumberOfPasswordPrompts=1")
	}
	if !r.hasTimeout {
		// The kernel would try a host that drops packets for two minutes.
		args = append(args, "-o", "ConnectTimeout=15")
	}
	var script []string
	for line := range strings.Lines(bootstrapScript) {
		if !strings.HasPrefix(line, "#") {
			script = append(script, strings.TrimSpace(line))
		}
	}
	command := exec.Command("ssh", append(args, "--", host, "exec sh -c '"+strings.Join(script, " ")+"'")...)
	if s.desk != nil {
		command.Env, command.SysProcAttr = s.desk.environment(r), &syscall.SysProcAttr{Setsid: true}
	}
	return command
}
