package cuda

import (
	"fmt"
	"math"
	"slices"

	"ridgeline/internal/device"
)

// This file fills a collective's buffers with test data, and checks its results, on the GPU. device.Pattern defines the data.

// The indexes of the 64-bit words of CheckResult in pattern.cu.
const (
	checkWrongCount = iota
	checkFirstWrong
	checkDigest
	checkResultWords
)

// launchPattern runs the "fill" or the "check" kernel of pattern.cu on a region, on the default stream.
func (r *ncclRank) launchPattern(kernel string, region device.Region, p device.Pattern, extraArgs ...any) error {
	if err := r.uploadBounds(p); err != nil {
		return err
	}
	b := builder{Device: r.Device}
	threads := min(max(region.Len, 1), r.residentThreads())
	args := append([]any{r.address(region), region.Len, r.patternBounds, p.Key, p.First}, extraArgs...)
	b.launch("pattern", fmt.Sprint(kernel, "_", region.DType.Size()), gridFor(threads), args...)
	return b.run()
}

// uploadBounds copies a pattern's tables of bounds to the GPU, unless they are there already, as they are for most regions.
func (r *ncclRank) uploadBounds(p device.Pattern) error {
	isLoaded := r.hostBounds != nil &&
		slices.Equal(r.hostBounds[:device.Classes], p.Low[:]) &&
		slices.Equal(r.hostBounds[device.Classes:], p.High[:])
	if isLoaded {
		return nil
	}
	r.hostBounds = slices.Concat(p.Low[:], p.High[:])
	return r.patternBounds.Write(0, device.Bytes(r.hostBounds))
}

// Fill writes a pattern to a region. It waits, since NCCL's stream does not wait for the default one.
func (r *ncclRank) Fill(region device.Region, p device.Pattern) error {
	if err := r.launchPattern("fill", region, p); err != nil {
		return err
	}
	return r.Wait()
}

// Check compares a region with a pattern, on the GPU.
func (r *ncclRank) Check(region device.Region, p device.Pattern) (device.CheckResult, error) {
	words := make([]uint64, checkResultWords)
	words[checkFirstWrong] = math.MaxUint64
	if err := r.checkResult.Write(0, device.Bytes(words)); err != nil {
		return device.CheckResult{}, err
	}
	if err := r.launchPattern("check", region, p, r.checkResult); err != nil {
		return device.CheckResult{}, err
	}
	if err := r.checkResult.Read(0, device.Bytes(words)); err != nil {
		return device.CheckResult{}, err
	}
	result := device.CheckResult{Wrong: int64(words[checkWrongCount]), Digest: words[checkDigest]}
	if result.Wrong == 0 {
		return result, nil
	}
	result.First = int64(words[checkFirstWrong])
	size := region.DType.Size()
	got := make([]uint64, 1)
	err := r.buffers[region.Buffer].Read((region.Offset+result.First)*size, device.Bytes(got)[:size])
	result.Got = got[0]
	return result, err
}
