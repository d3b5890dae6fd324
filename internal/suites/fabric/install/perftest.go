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

func (j Job) installPerftest(ctx context.Context, sites []*site) error {
	head, err := j.chooseHead(sites)
	if err != nil {
		return err
	}
	var tools equipment
	each(sites, -1, func(s *site) error {
		found, err := call(ctx, j, s, survey, j.ROCmDir)
		if s.gpus = found.GPUs; s == head {
			tools = found
		}
		return err
	})
	// A head node often has the toolkit and no GPU.
	for _, s := range sites {
		tools.GPUs = cmp.Or(tools.GPUs, s.gpus)
	}
	var made product
	if err = head.Err; err == nil {
		made, err = j.buildOn(ctx, head, tools)
	}
	parcel := delivery{Dir: j.Dir, bundle: bundle{made.Archive}}
	if err == nil {
		_, err = call(ctx, j, head, place, parcel)
	}
	if err != nil {
		return fmt.Errorf("on %s, %w", head.Host, err)
	}

	// All look before any copies, so that what a node is said to share came from the head.
	head.Done = "built here"
	others := slices.DeleteFunc(slices.Clone(sites), func(s *site) bool { return s == head })
	const copied = "copied"
	each(others, -1, func(s *site) error {
		same, err := call(ctx, j, s, compare, manifest{j.Dir, made.Digests})
		s.Done = map[bool]string{true: "already there", false: copied}[same]
		return err
	})
	each(others, copiesAtOnce, func(s *site) (err error) {
		if s.Done == copied {
			_, err = call(ctx, j, s, place, parcel)
		}
		return err
	})
	each(sites, -1, func(s *site) error {
		found, err := call(ctx, j, s, probe, probeOrder{j.Dir, j.ROCmDir})
		if err != nil {
			return err
		}
		s.Found = found.String()
		return found.suits(s.gpus, j.RequireDmabuf)
	})
	return nil
}

func (j Job) chooseHead(sites []*site) (*site, error) {
	if i := slices.IndexFunc(sites, func(s *site) bool { return s.Host == j.Head && s.Err == nil }); i >= 0 {
		return sites[i], nil
	}
	i := slices.IndexFunc(sites, func(s *site) bool { return s.Err == nil })
	if i < 0 {
		return nil, fmt.Errorf("no node can build: on %s, %w", sites[0].Host, sites[0].Err)
	} else if j.Head != "" {
		j.Say(fmt.Sprintf("the head node %s is not among the usable nodes, so %s builds", j.Head, sites[i].Host))
	}
	return sites[i], nil
}

// buildOn tries each recipe in turn, and shows what the last one to fail printed.
func (j Job) buildOn(ctx context.Context, head *site, tools equipment) (made product, err error) {
	recipes, err := tools.recipes(j.RequireDmabuf)
	if err != nil {
		return made, err
	}
	order := buildOrder{Dir: j.Dir, ROCmDir: j.ROCmDir, bundle: bundle{j.Source.archive}}
	if j.Source.URL != "" {
		got, err := call(ctx, j, head, fetch, fetchOrder{j.Dir, j.Source.URL, j.Source.Ref})
		if err != nil {
			return made, err
		} else if order.Checkout = got.Path; got.Reused {
			j.Say(fmt.Sprintf("reusing the checkout of %s at commit %s; to fetch it again, delete %s on %s", j.Source, got.Commit, got.Path, head.Host))
		} else {
			j.Say(fmt.Sprintf("cloned %s at commit %s", j.Source, got.Commit))
		}
	}
	for _, r := range recipes {
		if made.Failure != "" {
			j.Say("that build failed: " + made.Failure)
		}
		j.Say(fmt.Sprintf("building perftest on %s, for %s", head.Host, r.purpose))
		order.Configure = r.configure
		if made, err = call(ctx, j, head, build, order); err != nil {
			return made, err
		} else if made.Failure == "" {
			return made, made.suits(tools.GPUs, j.RequireDmabuf)
		}
	}
	for _, line := range made.LastLines {
		j.Say("| " + line)
	}
	if tools.GPUs == inventory.AMD && j.RequireDmabuf {
		made.Failure += "; require_dmabuf forbids a build without dmabuf"
	}
	return made, errors.New(made.Failure)
}
