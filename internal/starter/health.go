package starter

import (
	"cmp"
	"path/filepath"
	"slices"

	"ridgeline/internal/shell"
)

// A HealthCheck is the `ridgeline health` command that a generated script or manifest runs. Those files take a node out of use only if
// the verdict is a failure.
type HealthCheck struct {
	// Flags are the command's flags other than --expect. Expect is the absolute path of the expectations file, or "".
	Flags  []string
	Expect string
}

// arguments returns the command line after the program's name. expect is the path of the expectations file where the check runs.
func (h HealthCheck) arguments(expect string) []string {
	arguments := slices.Concat([]string{"health"}, h.Flags)
	if h.Expect != "" {
		arguments = append(arguments, "--expect="+expect)
	}
	return arguments
}

// A HealthScript is a health check that slurmd starts, directly or through Node Health Check (NHC), with almost no environment.
type HealthScript struct {
	HealthCheck
	Program string
	// SlurmFolder holds scontrol, and SlurmConf is the value of SLURM_CONF. Each is "" where the usual one will do.
	SlurmFolder, SlurmConf string
}

// Prolog renders a Slurm prolog, which checks the node before each job. path is where it will be written.
func (s HealthScript) Prolog(path string) (File, error) {
	const installed = "/etc/slurm/ridgeline-prolog.sh"
	return s.file("slurm-health.sh", true, path, installed, step(
		"Add these to slurm.conf, and run scontrol reconfigure. Without the second, Slurm holds a job whose prolog failed.",
		"Prolog="+installed, "SchedulerParameters=nohold_on_prolog_fail"))
}

// HealthCheckProgram renders the script that slurmd runs periodically. path is where it will be written.
func (s HealthScript) HealthCheckProgram(path string) (File, error) {
	const installed = "/etc/slurm/ridgeline-healthcheck.sh"
	return s.file("slurm-health.sh", false, path, installed, step(
		"Add these to slurm.conf, and run scontrol reconfigure:",
		"HealthCheckProgram="+installed, "HealthCheckInterval=300", "HealthCheckNodeState=ANY,CYCLE"))
}

// NHC renders a check for Node Health Check. path is where it will be written.
func (s HealthScript) NHC(path string) (File, error) {
	return s.file("ridgeline.nhc", false, path, "/etc/nhc/scripts/ridgeline.nhc",
		step("Add this line to nhc.conf:", "* || check_ridgeline_health"))
}

func (s HealthScript) file(template string, isProlog bool, path, installed string, enable Step) (f File, err error) {
	err = cmp.Or(
		checkText("--program", s.Program),
		checkText("--expect", s.Expect),
		checkText("the flag", s.Flags...),
		checkText("the folder of scontrol", s.SlurmFolder),
		checkText("SLURM_CONF", s.SlurmConf),
	)
	if err != nil {
		return f, err
	}
	needs := "Every node needs " + shell.Word(s.Program)
	if s.Expect != "" {
		needs += " and " + shell.Word(s.Expect)
	}
	f.Executable = true
	f.Next = []Step{
		step(needs+". It runs as root, so let no other user write there; --program names another copy. Install the check on each node:",
			shell.Line("install", "-m", "755", path, installed)),
		enable,
	}
	f.Text, err = render(template, struct {
		HealthScript
		Command  []string
		IsProlog bool
	}{s, append([]string{s.Program}, s.arguments(s.Expect)...), isProlog})
	return f, err
}

// An InitContainer is a patch that adds the check to a workload's pods.
type InitContainer struct {
	HealthCheck
	Image, GPUResource string
	GPUs               int
	Privileged         bool
}

// File renders the patch. path is where it will be written, for the instructions.
func (c InitContainer) File(path string) (f File, err error) {
	const configMap, folder, key = "ridgeline-expect", "/etc/ridgeline", "expect.json"
	err = cmp.Or(imageRule.check("--image", c.Image), gpuRule.check("--gpu-resource", c.GPUResource), checkText("the flag", c.Flags...))
	if err != nil {
		return f, err
	}
	if c.Expect != "" {
		f.Next = []Step{step("Give the pods' namespace the expectations:",
			shell.Line("kubectl", "create", "configmap", configMap, "--from-file="+key+"="+c.Expect))}
	}
	f.Next = append(f.Next,
		step("Add it to the manifest of a Job, a Deployment or a StatefulSet, here job.yaml, and create that:",
			shell.Line("kubectl", "patch", "--local", "-f", "job.yaml", "--patch-file", path, "-o", "yaml")+" | kubectl create -f -"),
		step("On an unhealthy node the pod does not start, and kubectl describe pod shows why."))
	f.Text, err = render("init-container.yaml", struct {
		InitContainer
		Arguments         []string
		ConfigMap, Folder string
	}{c, c.arguments(filepath.Join(folder, key)), configMap, folder})
	return f, err
}
