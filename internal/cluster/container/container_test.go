package container

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestCreateArguments(t *testing.T) {
	const always = "--cap-add=SYS_PTRACE --cap-add=IPC_LOCK --cap-add=SYS_ADMIN " +
		"--security-opt=seccomp=unconfined --security-opt=apparmor=unconfined"
	for name, c := range map[string]struct {
		Spec
		host
		want string
	}{
		"an AMD node": {
			Spec{Runtime: docker, Lifetime: PerRun, Network: "host", IPC: "host", Privileged: true},
			host{devices: defaultDevices, groups: []string{"44"}},
			"per_run --entrypoint=/r --rm --interactive --log-driver=none --network=host --ipc=host --privileged=true " +
				"--device=/dev/kfd --device=/dev/dri --device=/dev/infiniband " + always + " --group-add=44 --ulimit=memlock=-1 -- image agent",
		},
		"an NVIDIA node, and a file that repeats defaults which it lacks": {
			Spec{
				Runtime: docker, Lifetime: Persistent, Devices: []string{"/dev/kfd"},
				GroupAdd: []string{"video"}, CapAdd: []string{"IPC_LOCK"}, Ulimit: []string{"memlock=-1"},
			},
			host{nvidia: true},
			"persistent --entrypoint=/r --privileged=false --gpus=all " + always + " --ulimit=memlock=-1 -- image hold",
		},
		"podman, and a file's own lists": {
			Spec{
				Runtime: podman, Lifetime: Persistent, Volumes: []string{"--pid=host"},
				GroupAdd: []string{"rdma"}, Ulimit: []string{"memlock=4096", "stack=1"},
			},
			host{nvidia: true},
			"persistent --entrypoint=/r --privileged=false --volume=--pid=host --device=nvidia.com/gpu=all " + always +
				" --group-add=rdma --ulimit=memlock=4096 --ulimit=stack=1 -- image hold",
		},
	} {
		c.Name = "box"
		c.Image = "image"
		c.memlock = unlimitedMemlock
		if got := strings.Join(c.createArguments(c.host, "/r"), " "); got != "create --name=box --label=ridgeline.lifetime="+c.want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

// fakeDocker is the only docker on the PATH. It serves only sudo, has no image, and notes each command.
const fakeDocker = `#!/bin/sh
[ -n "$SUDO_USER" ] || { echo "permission denied while trying to connect to the Docker daemon socket" >&2; exit 1; }
echo "$*" >>"$0.log"
case $1 in
container) echo "[]"; echo "Error response from daemon: No such container: box" >&2; exit 1 ;;
image) exit 1 ;;
login) read -r password; echo "read $password" >>"$0.log" ;;
create) [ -z "$REFUSAL" ] || { printf "%s\n\nRun 'docker create --help' for more information\n" "$REFUSAL" >&2; exit 125; }; echo c0ffee ;;
esac
`

func TestDockerFromAnEmptyNode(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("PATH", folder)
	t.Setenv("SUDO_USER", "")
	files := map[string]string{
		"docker": fakeDocker,
		"sudo":   "#!/bin/sh\n[ $1 = -n ] && shift && SUDO_USER=me exec \"$@\"",
		"token":  "hush\n",
	}
	for name, text := range files {
		os.WriteFile(filepath.Join(folder, name), []byte(text), 0o700)
	}
	enter := func(lifetime string, r Registry) (string, error) {
		log := filepath.Join(folder, "docker.log")
		os.Remove(log)
		c, err := Find(t.Context(), Spec{Runtime: docker, Lifetime: lifetime, Name: "box", Image: "image", Registry: r})
		if err != nil {
			t.Fatal(err)
		}
		err = c.Enter(t.Context(), Program{Path: "/r"}, func(command *exec.Cmd) (string, error) { return "", command.Run() })
		c.Leave()
		commands, _ := os.ReadFile(log)
		return regexp.MustCompile(`(?m)^create .*`).ReplaceAllString(string(commands), "create"), err
	}

	const inspectCommands = "container inspect -- box\nimage inspect -- image\n"
	const createCommands = "pull --quiet -- image\ncreate\ncp - c0ffee:/\n"
	got, err := enter(PerRun, Registry{Username: "me", PasswordFile: filepath.Join(folder, "token")})
	want := inspectCommands + "login --username=me --password-stdin -- docker.io\nread hush\n" + createCommands +
		"start --attach --interactive c0ffee\nrm --force --volumes c0ffee\n"
	if err != nil || got != want {
		t.Errorf("%v, after\n%s", err, got)
	}
	got, err = enter(Persistent, Registry{})
	want = inspectCommands + createCommands + "start c0ffee\nexec --interactive c0ffee /r agent\n"
	if err != nil || got != want {
		t.Errorf("%v, after\n%s", err, got)
	}
	t.Setenv("REFUSAL", "the name is in use")
	if got, err = enter(PerRun, Registry{}); fmt.Sprint(err) != "docker create: the name is in use" || strings.Contains(got, "rm ") {
		t.Errorf("%v, after\n%s", err, got)
	}
}
