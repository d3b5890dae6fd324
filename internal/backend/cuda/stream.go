package cuda

import "ridgeline/internal/device"

// opaqueZero is added to a kernel's addresses at each pass. The compiler cannot know that it is 0, so it cannot merge the passes.
const opaqueZero = 0

// wordsPerPack is the number of 32-bit words in a pack, a thread's widest load.
const wordsPerPack = packBytes / 4

// launchStreamRead adds a kernel of stream.cu that reads src as many times as passes.
// packs is the length of src in units of 16 bytes, and slots is how many checksums sums has room for.
func (b *builder) launchStreamRead(kernel string, sums uintptr, slots int64, src uintptr, packs, passes int64) {
	const tilePacks = 4 * blockThreads
	g := grid{blocks: min(slots, ceilDiv(packs, tilePacks)), threads: blockThreads}
	b.launch("stream", kernel, g, sums, slots, src, packs, passes, opaqueZero)
}

// memoryStream reads, writes or copies a buffer as fast as its level of memory allows.
func memoryStream(b *builder, p device.Stream) device.Kernel {
	name := "stream_" + string(p.Traffic)
	if p.Traffic == device.Read {
		if p.Level == "l1" {
			name += "_l1"
		}
		b.launchStreamRead(name, addressOf(p.Dst), p.Dst.Len(), addressOf(p.Src), p.Src.Len()/wordsPerPack, p.Passes)
		return device.Kernel{Variant: name}
	}
	packs := p.Dst.Len() / wordsPerPack
	var source any = p.Src
	threads := ceilDiv(packs, 2)
	if p.Traffic == device.Write {
		source = uint64(p.Word)
		threads = packs
	}
	// In a cache, every block must stay resident for all the passes. For DRAM, see triad_packed in triad.cu.
	if p.Level != device.DRAM {
		threads = min(threads, b.residentThreads())
	}
	b.launch("stream", name, gridFor(threads), p.Dst, source, packs, p.Passes, opaqueZero)
	return device.Kernel{Variant: name}
}
