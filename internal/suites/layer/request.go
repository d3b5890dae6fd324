package layer

import (
	"slices"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
	"ridgeline/internal/models"
	"ridgeline/internal/partition"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/expertjob"
	"ridgeline/internal/suites/layer/results"
)

const maxTokens = 1 << 20

// defaultBudget gives each sample of a recipe about 100 ms.
const defaultBudget = 1700 * time.Millisecond

// ragged is the routing in which ranks hold different numbers of tokens, rank 1 none, and a quarter of the slots have no expert.
const ragged = "ragged"

var (
	passes   = []string{results.Fwd, results.FwdBwd}
	routings = append(slices.Clone(expertjob.Routings), ragged)
)

// A Request is what the user asked for. A list that is empty leaves the choice to the suite.
type Request struct {
	expertjob.Options
	Models      []models.Model
	EPs, Tokens []int
	// Recipes always get bf16 beside them, to be compared with.
	Recipes []device.Recipe
	Rule    lowp.ScaleRule
	Passes  []string
	Routing string
	// Budget is how long each recipe of a case is timed.
	Budget time.Duration
}

// NewRequest returns a request with the defaults of the command.
func NewRequest() Request {
	return Request{Options: expertjob.NewOptions(), Rule: lowp.Floor, Routing: expertjob.Uniform, Budget: defaultBudget}
}

// Check refuses a request that no machine could run.
func (r Request) Check() error {
	if len(r.Models) == 0 {
		return suite.BadInputf("say which layer to measure: --model config.json, or --experts, --top-k, --hidden and --width")
	}
	for _, m := range r.Models {
		for _, ep := range append([]int{1}, r.RequestedEPs(r.EPs)...) {
			if err := configOf(m, ep).Check(); err != nil {
				return suite.BadInput{Cause: err}
			}
		}
	}
	return nil
}

func configOf(m models.Model, ep int) device.MoEConfig {
	return device.MoEConfig{
		Ranks:       ep,
		Experts:     int(m.Experts),
		TopK:        int(m.TopK),
		Hidden:      int(m.Hidden),
		Width:       int(m.Inner),
		SharedWidth: int(m.Shared),
	}
}

// epsOf returns the degrees at which a model runs. By default they are the powers of two, and the largest that the ranks allow.
func (r Request) epsOf(m models.Model, ranks int) (eps []int) {
	if requested := r.RequestedEPs(r.EPs); len(requested) > 0 {
		return requested
	}
	for ep := ranks; ep > 0; ep-- {
		isPowerOfTwo := ep&(ep-1) == 0
		if int(m.Experts)%ep == 0 && (eps == nil || isPowerOfTwo) {
			eps = append(eps, ep)
		}
	}
	return eps
}

func (r Request) tokens(class device.Class) []int {
	switch {
	case len(r.Tokens) > 0:
		return r.Tokens
	case class == device.ClassCPU:
		return []int{128}
	}
	return []int{128, 4096}
}

// recipes returns those that run, bf16 first.
func (r Request) recipes() []device.Recipe {
	return partition.Filter(device.MoERecipes, func(recipe device.Recipe) bool {
		return recipe == device.RecipeBF16 || len(r.Recipes) == 0 || slices.Contains(r.Recipes, recipe)
	})
}

func (r Request) passes() []string {
	return partition.Filter(passes, func(pass string) bool { return len(r.Passes) == 0 || slices.Contains(r.Passes, pass) })
}
