package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"ridgeline/internal/inventory"
)

// copiesAtOnce bounds the memory that copies in flight take.
const copiesAtOnce = 32

// installPerftest builds on the head node, copies the tools to the nodes that do not share its folder, and probes them all.
func (j Job) installPerftest(ctx context.Context, nodes []*targetNode) error {
	head, err := j.chooseHead(nodes)
	if err != nil {
		return err
	}
	var tools toolchain
	each(nodes, -1, func(s *targetNode) error {
		found, err := call(ctx, j, s, getToolchain, j.ROCmDir)
		s.gpus = found.GPUs
		if s == head {
			tools = found
		}
		return err
	})
	// A head node often has the toolkit and no GPU.
	for _, s := range nodes {
		tools.GPUs = cmp.Or(tools.GPUs, s.gpus)
	}
	var built buildResult
	if err = head.Err; err == nil {
		built, err = j.buildOn(ctx, head, tools)
	}
	payload := copyRequest{Dir: j.Dir, bundle: bundle{built.Archive}}
	if err == nil {
		_, err = call(ctx, j, head, place, payload)
	}
	if err != nil {
		return fmt.Errorf("on %s, %w", head.Host, err)
	}

	// Every node compares before any copies, so that a folder which is found to be shared is the head's.
	head.Done = "built here"
	others := slices.DeleteFunc(slices.Clone(nodes), func(s *targetNode) bool { return s == head })
	const copied = "copied"
	each(others, -1, func(s *targetNode) error {
		same, err := call(ctx, j, s, compare, manifest{j.Dir, built.Digests})
		s.Done = copied
		if same {
			s.Done = "already there"
		}
		return err
	})
	each(others, copiesAtOnce, func(s *targetNode) (err error) {
		if s.Done == copied {
			_, err = call(ctx, j, s, place, payload)
		}
		return err
	})
	each(nodes, -1, func(s *targetNode) error {
		found, err := call(ctx, j, s, probe, probeRequest{j.Dir, j.ROCmDir})
		if err != nil {
			return err
		}
		s.Found = found.String()
		return found.checkGPUSupport(s.gpus, j.RequireDmabuf)
	})
	return nil
}

// chooseHead returns the node that builds: the requested one if it is usable, else the first that is.
func (j Job) chooseHead(nodes []*targetNode) (*targetNode, error) {
	if i := slices.IndexFunc(nodes, func(s *targetNode) bool { return s.Host == j.Head && s.Err == nil }); i >= 0 {
		return nodes[i], nil
	}
	i := slices.IndexFunc(nodes, func(s *targetNode) bool { return s.Err == nil })
	if i < 0 {
		return nil, fmt.Errorf("no node can build: on %s, %w", nodes[0].Host, nodes[0].Err)
	}
	if j.Head != "" {
		j.Notify(fmt.Sprintf("the head node %s is not among the usable nodes, so %s builds", j.Head, nodes[i].Host))
	}
	return nodes[i], nil
}

// buildOn tries each recipe in turn, and shows what the last one to fail printed.
func (j Job) buildOn(ctx context.Context, head *targetNode, tools toolchain) (built buildResult, err error) {
	buildConfigs, err := tools.buildConfigs(j.RequireDmabuf)
	if err != nil {
		return built, err
	}
	request := buildRequest{Dir: j.Dir, ROCmDir: j.ROCmDir, bundle: bundle{j.Source.archive}}
	if j.Source.URL != "" {
		got, err := call(ctx, j, head, fetch, fetchRequest{Dir: j.Dir, URL: j.Source.URL, Ref: j.Source.Ref})
		if err != nil {
			return built, err
		}
		request.Checkout = got.Path
		if got.Reused {
			j.Notify(fmt.Sprintf("reusing the checkout of %s at commit %s; to fetch it again, delete %s on %s",
				j.Source, got.Commit, got.Path, head.Host))
		} else {
			j.Notify(fmt.Sprintf("cloned %s at commit %s", j.Source, got.Commit))
		}
	}
	for _, r := range buildConfigs {
		if built.Failure != "" {
			j.Notify("that build failed: " + built.Failure)
		}
		j.Notify(fmt.Sprintf("building perftest on %s, for %s", head.Host, r.purpose))
		request.Configure = r.configure
		if built, err = call(ctx, j, head, build, request); err != nil {
			return built, err
		}
		if built.Failure == "" {
			return built, built.checkGPUSupport(tools.GPUs, j.RequireDmabuf)
		}
	}
	for _, line := range built.LastLines {
		j.Notify("| " + line)
	}
	if tools.GPUs == inventory.AMD && j.RequireDmabuf {
		built.Failure += "; require_dmabuf forbids a build without dmabuf"
	}
	return built, errors.New(built.Failure)
}
