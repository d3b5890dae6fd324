package cuda

import (
	"fmt"
	"math"

	"ridgeline/internal/device"
)

// tallyWords are the count of wrong elements, the first one's index, and the digest.
const tallyWords = 3

func (r *rank) launchPattern(verb string, region device.Region, p device.Pattern, more ...any) error {
	b := binding{Device: r.Device}
	b.fail(r.bounds.Write(0, device.Bytes(p.Low[:])))
	b.fail(r.bounds.Write(device.Classes, device.Bytes(p.High[:])))
	b.launch("pattern", fmt.Sprint(verb, "_", region.DType.Size()), oneEach(min(max(region.Len, 1), r.residentThreads())),
		append([]any{r.address(region), region.Len, r.bounds, p.Key, p.First}, more...)...)
	return b.run()
}

func (r *rank) Fill(region device.Region, p device.Pattern) error {
	if err := r.launchPattern("fill", region, p); err != nil {
		return err
	}
	// NCCL's stream does not wait for this one.
	return r.call(driver, "cuStreamSynchronize", 0)
}

func (r *rank) Check(region device.Region, p device.Pattern) (device.CheckResult, error) {
	words := []uint64{0, math.MaxUint64, 0}
	err := r.tally.Write(0, device.Bytes(words))
	if err == nil {
		err = r.launchPattern("check", region, p, r.tally)
	}
	if err == nil {
		err = r.tally.Read(0, device.Bytes(words))
	}
	tally := device.CheckResult{Wrong: int64(words[0]), Digest: words[2]}
	if err != nil || tally.Wrong == 0 {
		return tally, err
	}
	size, got := region.DType.Size(), []uint64{0}
	tally.First = int64(words[1])
	err = r.areas[region.Buffer].Read((region.Offset+tally.First)*size, device.Bytes(got)[:size])
	tally.Got = got[0]
	return tally, err
}
