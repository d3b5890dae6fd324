package roofline

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

// stream is a bandwidth roof.
type stream struct {
	Case
	src device.Buffer
}

func (s *stream) params() record.Params {
	return record.Params{"level": s.Ceiling.Level, "traffic": string(s.Ceiling.Traffic)}
}

func (s *stream) source() device.Normal { return device.NewNormal(s.Seed, 0, device.F32) }

func (s *stream) cost() (cost, error) {
	array := 4 * float64(s.Size)
	switch s.Ceiling.Traffic {
	case device.Read:
		return cost{input: array, output: 4 * float64(s.Threads), outputType: device.I32}, nil
	case device.Write:
		return cost{output: array, outputType: device.F32}, nil
	}
	return cost{input: array, output: array, outputType: device.F32}, nil
}

// moved leaves out the few words of a read's checksum.
func (s *stream) moved() float64 {
	if s.Ceiling.Traffic == device.Copy {
		return 8 * float64(s.Size*s.Ceiling.Passes)
	}
	return 4 * float64(s.Size*s.Ceiling.Passes)
}

func (s *stream) load(w *suite.Workspace) {
	if s.Ceiling.Traffic != device.Write {
		s.src = w.Filled(device.F32, s.Size, s.source())
	}
}

func (s *stream) writingTo(output device.Buffer) device.Problem {
	c := s.Ceiling
	return device.Stream{Traffic: c.Traffic, Level: c.Level, Passes: c.Passes, Word: wordOf(s.source().At(0)), Dst: output, Src: s.src}
}

func wordOf(value float64) uint32 { return math.Float32bits(float32(value)) }

func (s *stream) check(outputs []device.Buffer) ([]verify.Outcome, error) {
	source := s.source()
	if s.Ceiling.Traffic == device.Read {
		want := s.wordSum() * uint32(s.Ceiling.Passes)
		return verify.Totals(outputs, float64(want), func(sum, word float64) float64 { return float64(uint32(sum) + uint32(int32(word))) })
	}
	return verify.Buffers(outputs, verify.Chunk, func() verify.Reference {
		return func(want, exactly []float64, offset int64) error {
			clear(exactly)
			if s.Ceiling.Traffic == device.Copy {
				source.Values(want, offset)
				return nil
			}
			word := source.At(0)
			for i := range want {
				want[i] = word
			}
			return nil
		}
	})
}

func (s *stream) wordSum() uint32 {
	var total atomic.Uint32
	var group sync.WaitGroup
	parts := int64(runtime.GOMAXPROCS(0))
	for part := range parts {
		group.Go(func() {
			var sum uint32
			values := make([]float64, device.StreamAlignment)
			for first := part * device.StreamAlignment; first < s.Size; first += parts * device.StreamAlignment {
				s.source().Values(values, first)
				for _, value := range values {
					sum += wordOf(value)
				}
			}
			total.Add(sum)
		})
	}
	group.Wait()
	return total.Load()
}
