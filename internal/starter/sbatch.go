package starter

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/shell"
)

// An Sbatch is a batch script for Slurm.
type Sbatch struct {
	Job
	Partition, Account string
	// Program is Ridgeline's path on the nodes, or in the image.
	Program string
	// Image is a squashfs file or a registry's image, or "" to run bare.
	Image     string
	Mounts    []string
	CoreDumps bool
}

// An #SBATCH line has quoting rules of its own, which differ between versions, so it gets only names that need none.
var (
	accountRule   = nameRule{`\w[\w.@+:/-]{0,127}`, "a name of letters, digits and _.@+:/-"}
	slurmJobRule  = nameRule{`\w[\w.+-]{0,127}`, "a name of letters, digits and _.+-"}
	partitionRule = nameRule{`\w[\w.+-]*(?:,\w[\w.+-]*)*`, "a partition's name, or several with commas between"}
	mountRule     = nameRule{`/[^:,]*(?::/[^:,]*(?::[a-z+]+)?)?`, "/FOLDER or /FROM:/TO[:FLAGS], without commas"}
)

// File renders the script. path is where it will be written, for the instructions.
func (s Sbatch) File(path string) (f File, err error) {
	err = cmp.Or(
		s.resolve(),
		slurmJobRule.check("--name", s.Name),
		partitionRule.checkIfGiven("--partition", s.Partition),
		accountRule.checkIfGiven("--account", s.Account),
		checkText("--program", s.Program),
		checkText("--image", s.Image),
		checkText("--mount", s.Mounts...),
		mountRule.check("--mount", s.Mounts...),
	)
	if err != nil {
		return f, err
	}
	switch {
	case s.Image == "" && s.Mounts != nil:
		return f, errors.New("--mount needs --image")
	case s.Image == "":
		f.Next = []Step{step("Every node needs " + shell.Word(s.Program) + "; --program names another copy.")}
	default:
		if s.Image, f.Next, err = forPyxis(s.Image); err != nil {
			return f, err
		}
	}
	if s.CoreDumps {
		f.Next = append(f.Next, step("A core dump holds its process's memory, and so that job's secret."))
	}
	f.Next = append(f.Next, step("Submit it from a folder that the nodes share. The log and the results go there.",
		shell.Line("sbatch", path)))
	f.Text, err = render("sbatch.sh", s)
	return f, err
}

var (
	imageFile = regexp.MustCompile(`^\.{0,2}/|\.(sqsh|squashfs)$`)
	// By Docker's rule, the first part of a name is a registry if it has a dot or a port, or is localhost.
	registry = regexp.MustCompile(`^(localhost|[^/]*[.:][^/]*)/`)
)

// forPyxis returns an image's name in pyxis's notation, and the steps that make the image.
func forPyxis(image string) (pyxisName string, steps []Step, err error) {
	const intro = "Unless the image exists, make it, in Ridgeline's source (on AWS, with --build-arg EFA=1):"
	if imageFile.MatchString(image) {
		// Pyxis would ask a registry for a bare file name.
		pyxisName, err = filepath.Abs(image)
		importLine := shell.Line("enroot", "import", "-o", pyxisName, "dockerd://ridgeline")
		return pyxisName, []Step{step(intro, dockerBuildLine("ridgeline", false), importLine)}, err
	}
	name := strings.Replace(strings.TrimPrefix(image, "docker://"), "#", "/", 1)
	pyxisName = registry.ReplaceAllString(name, "$1#")
	return pyxisName, []Step{
		step(intro, dockerBuildLine(name, false), shell.Line("docker", "push", name)),
		step("Each node pulls the image for each job. To avoid that, import it once, and give the file as --image:",
			shell.Line("enroot", "import", "-o", "ridgeline.sqsh", "docker://"+pyxisName)),
	}, imageRule.check("--image", name)
}

// NodeList is Hosts in Slurm's notation.
func (s Sbatch) NodeList() string { return hostlist.ForSlurm(s.Hosts) }

// Limit is Time in Slurm's notation.
func (s Sbatch) Limit() string {
	seconds := int(s.Time / time.Second)
	return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
}

// SignalsEarly reports whether the job is long enough to be sent SIGTERM before its limit, which leaves its last two minutes for
// the report.
func (s Sbatch) SignalsEarly() bool { return s.Time >= 10*time.Minute }

// mount returns a pyxis mount, FROM:TO. A lone folder is mounted at its own path.
func mount(folders string) string {
	if strings.Contains(folders, ":") {
		return folders
	}
	return folders + ":" + folders
}
