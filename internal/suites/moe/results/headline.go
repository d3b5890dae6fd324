package results

import (
	"fmt"

	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// headlines returns the bandwidth of the dispatch with the most tokens.
func headlines(run judge.Run) []judge.Headline {
	mostTokens := map[string]int{} // by kind of device
	for i := range run.Records {
		if r := &run.Records[i]; r.Suite == Name && r.Case == Dispatch && r.Status == record.OK {
			kind := run.KindOf(r.At.Device)
			mostTokens[kind] = max(mostTokens[kind], record.ParamsAs[Params](r).Tokens)
		}
	}
	h, found := run.Headline(Name, record.ByteRateMetric, func(r *record.Record) bool {
		return r.Case == Dispatch && record.ParamsAs[Params](r).Tokens == mostTokens[run.KindOf(r.At.Device)]
	})
	if !found {
		return nil
	}
	params := record.ParamsAs[Params](h.Records[0])
	h.Name = Dispatch
	h.Setting = fmt.Sprintf("EP %d, %s", params.Ranks, human.Plural(params.Tokens, "token"))
	return []judge.Headline{h}
}
