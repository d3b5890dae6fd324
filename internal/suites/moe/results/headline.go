package results

import (
	"fmt"

	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// headlines returns the highest bandwidth of a dispatch.
func headlines(run judge.Run) []judge.Headline {
	h, found := run.Headline(Name, record.ByteRateMetric, func(r *record.Record) bool { return r.Case == Dispatch })
	if !found {
		return nil
	}
	params := record.ParamsAs[Params](h.Records[0])
	h.Name = Dispatch
	h.Setting = fmt.Sprintf("EP %d, %s", params.Ranks, human.Plural(params.Tokens, "token"))
	return []judge.Headline{h}
}
