package starter

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/cluster"
	"ridgeline/internal/cluster/launcher"
	"ridgeline/internal/inventory"
	"ridgeline/internal/record"
	"ridgeline/internal/shell"
)

// A Kubernetes is the input for a manifest that runs Ridgeline on several nodes: an Indexed Job, with its Service and its Secret.
type Kubernetes struct {
	Job
	// Namespace is "" for kubectl's current one.
	Namespace, Image, GPUResource string
	// RDMA are device plugins' resources, as NAME or NAME=COUNT.
	RDMA []string
	EFA  int
	// Networks are Multus's network attachments, as NAME or NAMESPACE/NAME.
	Networks []string
	// Env are NAME=VALUE.
	Env []string
	// Claim is a volume claim for the results, or "" to leave them on the node of pod 0.
	Claim                   string
	HostNetwork, Privileged bool
}

const (
	efaResource = "vpc.amazonaws.com/efa"
	nodeFolder  = "/var/lib/ridgeline"

	label    = `[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?`
	resource = label + `(?:\.` + label + `){0,8}/[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?`
)

var (
	// A pod's host name is the job's name and the pod's index, and must fit in 63 characters.
	kubernetesJobRule = nameRule{
		`[a-z](?:[a-z0-9-]{0,50}[a-z0-9])?`,
		"up to 52 lower-case letters, digits and inner hyphens, starting with a letter",
	}
	namespaceRule = nameRule{label, "up to 63 lower-case letters, digits and inner hyphens"}
	claimRule     = nameRule{label + `(?:\.` + label + `){0,2}`, "a volume claim's name"}
	gpuRule       = nameRule{resource, "a resource's name, such as nvidia.com/gpu"}
	rdmaRule      = nameRule{resource + `(?:=[1-9]\d{0,3})?`, "a resource's NAME or NAME=COUNT, such as rdma/hca=1"}
	networkRule   = nameRule{`(?:` + label + `/)?` + label, "a network attachment's NAME or NAMESPACE/NAME"}
	settingRule   = nameRule{`[A-Za-z_]\w*=.*`, "NAME=VALUE"}
)

// reservedVariables are those by which the pods find each other. --env may not set them.
var reservedVariables = []string{
	"JOB_COMPLETION_INDEX", "MASTER_ADDR",
	launcher.SizeVariable, launcher.JobVariable, cluster.TokenVariable, inventory.HostVariable,
}

// File renders the manifest, with a new secret. path is where it will be written, for the instructions.
func (k Kubernetes) File(path string) (f File, err error) {
	err = cmp.Or(
		k.resolve(),
		kubernetesJobRule.check("--name", k.Name),
		namespaceRule.checkIfGiven("--namespace", k.Namespace),
		imageRule.check("--image", k.Image),
		gpuRule.check("--gpu-resource", k.GPUResource),
		rdmaRule.check("--rdma", k.RDMA...),
		checkText("--env", k.Env...),
		settingRule.check("--env", k.Env...),
		claimRule.checkIfGiven("--claim", k.Claim),
		networkRule.check("--network", k.Networks...),
	)
	if err != nil {
		return f, err
	}
	if k.Networks != nil && k.HostNetwork {
		return f, errors.New("--network and --host-network exclude each other: Multus attaches nothing to a pod on the host's network")
	}
	limits, err := k.limits()
	if err != nil {
		return f, err
	}
	settings, err := k.settings()
	if err != nil {
		return f, err
	}
	// Anyone who may list pods can read their variables, so a variable that is not known to be harmless goes into the Secret.
	secrets := map[string]string{}
	for name, value := range settings {
		if value != "" && !record.IsPublicSetting(name) {
			secrets[name] = value
			delete(settings, name)
		}
	}
	f.Secret = true
	f.Next = k.nextSteps(path)
	f.Text, err = render("kubernetes.yaml", struct {
		Kubernetes
		Limits, Settings, Secrets map[string]string
		Token, NodeFolder         string
	}{
		Kubernetes: k,
		Limits:     limits,
		Settings:   settings,
		Secrets:    secrets,
		Token:      rand.Text() + rand.Text(),
		NodeFolder: nodeFolder,
	})
	return f, err
}

// limits returns the pod's resource limits, by the resource's name.
func (k Kubernetes) limits() (map[string]string, error) {
	requests := slices.Clone(k.RDMA)
	limits := map[string]string{}
	if k.GPUs > 0 {
		requests = append(requests, k.GPUResource+"="+strconv.Itoa(k.GPUs))
	}
	if k.EFA > 0 {
		requests = append(requests, efaResource+"="+strconv.Itoa(k.EFA))
	}
	for _, request := range requests {
		name, count, _ := strings.Cut(request, "=")
		if limits[name] != "" {
			return nil, fmt.Errorf("the resource %s is asked for twice", name)
		}
		limits[name] = cmp.Or(count, "1")
	}
	return limits, nil
}

// settings returns the pod's environment variables, by name.
func (k Kubernetes) settings() (map[string]string, error) {
	settings := map[string]string{}
	if k.EFA > 0 {
		settings["FI_EFA_USE_HUGE_PAGE"] = "0" // the pod requests no huge pages
	}
	for _, setting := range k.Env {
		name, value, _ := strings.Cut(setting, "=")
		settings[name] = value
		if slices.Contains(reservedVariables, name) {
			return nil, fmt.Errorf("--env cannot set %s, which the pods need to find each other", name)
		}
	}
	return settings, nil
}

func (k Kubernetes) nextSteps(path string) []Step {
	kubectl := "kubectl"
	if k.Namespace != "" {
		kubectl += " -n " + k.Namespace
	}
	podZero := "-l batch.kubernetes.io/job-name=" + k.Name + ",batch.kubernetes.io/job-completion-index=0"
	results := step("The results stay in " + record.DefaultParent + "/ on the volume " + k.Claim + ".")
	if k.Claim == "" {
		folder := nodeFolder + "/" + record.DefaultParent
		results = step("The results stay in "+folder+"/ on the node that this shows; --claim names a volume instead.",
			kubectl+" get pods -o wide "+podZero)
	}
	image := step("Unless the nodes can pull the image, make it, in Ridgeline's source:",
		dockerBuildLine(k.Image, k.EFA > 0), shell.Line("docker", "push", k.Image))
	if !strings.Contains(k.Image, "/") {
		image = step("The image names no registry, so every node must hold it; --image names another. To make it, in Ridgeline's source:",
			image.Lines[0])
	}
	return []Step{
		image,
		step("Start the job, and once its pods run, follow it:",
			shell.Line("kubectl", "create", "-f", path), kubectl+" logs -f --tail=-1 "+podZero),
		results,
		step("Then remove the job:", shell.Line("kubectl", "delete", "-f", path)),
	}
}

// NetworkList is the value of Multus's annotation. A name that is repeated gets an interface each time.
func (k Kubernetes) NetworkList() string { return strings.Join(k.Networks, ",") }

// LocksMemory reports whether the pods may use RDMA, which pins more memory than a container's default limit.
func (k Kubernetes) LocksMemory() bool { return k.RDMA != nil || k.EFA > 0 }

// unexpanded escapes each $, so that Kubernetes does not expand $(NAME) in an argument or a variable's value.
func unexpanded(text string) string { return strings.ReplaceAll(text, "$", "$$") }
