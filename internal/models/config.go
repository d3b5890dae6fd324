package models

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"ridgeline/internal/textfile"
)

// maxSize bounds every number of a config, so that their products stay within 63 bits.
const maxSize = 1 << 20

// A family is the models whose source gives the keys of a config the same meanings.
type family struct {
	// prefix starts the model_type of each.
	prefix string
	// width is the key of an expert's intermediate size. Where that is moe_intermediate_size, intermediate_size is a dense layer's.
	width string
	// alwaysShared is set where the source has one shared expert of that width, and no key says so.
	alwaysShared bool
}

var families = []family{
	{prefix: "deepseek", width: "moe_intermediate_size"},
	{prefix: "kimi", width: "moe_intermediate_size"},
	{prefix: "glm", width: "moe_intermediate_size"},
	{prefix: "qwen", width: "moe_intermediate_size"},
	{prefix: "mixtral", width: "intermediate_size"},
	{prefix: "gpt_oss", width: "intermediate_size"},
	// Its dense layers have intermediate_size_mlp.
	{prefix: "llama4", width: "intermediate_size", alwaysShared: true},
}

// The keys that differ between the families, and between versions of one.
var (
	expertsKeys = []string{"n_routed_experts", "num_local_experts", "num_experts"}
	topKKeys    = []string{"num_experts_per_tok", "num_experts_per_token", "experts_per_token"}
	sharedKeys  = []string{"n_shared_experts", "num_shared_experts"}
	// A model of several modalities keeps its language model under one of nestedKeys.
	nestedKeys = []string{"thinker_config", "text_config", "language_config"}
)

// A config is one object of a config.json. It keeps the first error of its numbers.
type config struct {
	values map[string]any
	err    error
}

// readConfig reads a Hugging Face config.json. The model's name is its model_type.
func readConfig(path string) (Model, error) {
	document, err := textfile.ReadJSON(path)
	if err != nil {
		return Model{}, err
	}
	var values map[string]any
	if json.Unmarshal(document, &values) != nil || values == nil {
		return Model{}, errors.New("it is not a JSON object, as a Hugging Face config is")
	}
	modelType, _ := values["model_type"].(string)
	for _, key := range nestedKeys {
		if nested, isObject := values[key].(map[string]any); isObject {
			values = nested
			own, _ := nested["model_type"].(string)
			modelType = cmp.Or(own, modelType)
		}
	}
	return (&config{values: values}).model(modelType)
}

func (c *config) model(modelType string) (Model, error) {
	const useFlags = "give the sizes as flags instead, such as --experts, --top-k and --hidden"
	m := Model{Name: modelType, Experts: c.optional(expertsKeys...)}
	i := slices.IndexFunc(families, func(f family) bool { return strings.HasPrefix(modelType, f.prefix) })
	switch {
	case c.err != nil:
		return m, c.err
	case modelType == "":
		return m, errors.New("it has no model_type, so the meaning of its keys is unknown; " + useFlags)
	case m.Experts == 0 && !c.mentionsExperts():
		return m, fmt.Errorf("%q is a dense model: it has no routed experts", modelType)
	case i < 0:
		return m, fmt.Errorf("the layout of %q is unknown, as it is not DeepSeek, Kimi, GLM, Qwen, Mixtral, gpt-oss or Llama 4; %s",
			modelType, useFlags)
	case c.optional("routed_expert_hidden_size") != 0:
		return m, fmt.Errorf("the layout of %q is unknown, as its experts have a hidden size of their own; %s", modelType, useFlags)
	}
	m.Experts = c.required(expertsKeys...)
	m.TopK = c.required(topKKeys...)
	m.Hidden = c.required("hidden_size")
	m.Inner = c.required(families[i].width)
	m.Shared = cmp.Or(c.optional("shared_expert_intermediate_size"), c.optional(sharedKeys...)*m.Inner)
	if families[i].alwaysShared {
		m.Shared = m.Inner
	}
	// DeepSeek's router keeps a token within topk_group of its n_group groups of experts, each of which is meant for a node.
	if groups := c.optional("topk_group"); groups < c.optional("n_group") && c.values["topk_method"] != "greedy" {
		m.MaxNodes = int(groups)
	}
	if c.err == nil && m.TopK > m.Experts {
		return m, fmt.Errorf("it sends a token to %d experts, and has only %d", m.TopK, m.Experts)
	}
	return m, c.err
}

// mentionsExperts reports whether a config that has none of expertsKeys may count its experts in some other way.
func (c *config) mentionsExperts() bool {
	if slices.ContainsFunc(expertsKeys, func(key string) bool { _, has := c.values[key]; return has }) {
		return false
	}
	text, _ := json.Marshal(c.values) // it came from JSON
	return strings.Contains(string(text), "expert") || strings.Contains(string(text), "moe_")
}

// optional returns the value of the first of the keys that is there and not null, or 0.
func (c *config) optional(keys ...string) int64 {
	for _, key := range keys {
		if c.values[key] == nil {
			continue
		}
		value, isNumber := c.values[key].(float64)
		if !isNumber || value != math.Trunc(value) || value < 0 || value > maxSize {
			c.err = cmp.Or(c.err, fmt.Errorf("%s must be a whole number from 0 to %d", key, maxSize))
			return 0
		}
		return int64(value)
	}
	return 0
}

func (c *config) required(keys ...string) int64 {
	value := c.optional(keys...)
	if value == 0 {
		c.err = cmp.Or(c.err, fmt.Errorf("it has no %s above 0", strings.Join(keys, " or ")))
	}
	return value
}
