package workload

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

// Stream is the Problem of a bandwidth ceiling: passes that read, write or copy an array of 32-bit words.
type Stream struct {
	Level   string
	Traffic device.Traffic
	Words   int64
	Passes  int64
	Threads int
	Seed    uint64

	src device.Buffer
}

func (s *Stream) source() device.Normal { return device.NewNormal(s.Seed, 0, device.F32) }

// Cost implements Problem.
func (s *Stream) Cost() (Cost, error) {
	array := 4 * float64(s.Words)
	switch s.Traffic {
	case device.Read:
		return Cost{Input: array, Output: 4 * float64(s.Threads), outputType: device.I32}, nil
	case device.Write:
		return Cost{Output: array, outputType: device.F32}, nil
	}
	return Cost{Input: array, Output: array, outputType: device.F32}, nil
}

// SetMetrics implements Ceiling.
func (s *Stream) SetMetrics(r record.Record, series measure.Series, info device.Info) {
	suite.SetRate(r, record.Bytes, record.GBytes, s.bytesMoved(), suite.SetTime(r, series))
	gigahertz := setClocks(r, series, info)
	if s.Level == device.DRAM {
		suite.SetKnown(r, record.TheoreticalGBytes, info.MemoryGBps)
		return
	}
	for _, cache := range info.Caches {
		if cache.Level == s.Level && s.Traffic == device.Read {
			suite.SetKnown(r, record.TheoreticalGBytes, cache.BytesPerClock*gigahertz)
			return
		}
	}
}

// bytesMoved is the traffic of one launch, without the few words of a read's checksum.
func (s *Stream) bytesMoved() float64 {
	if s.Traffic == device.Copy {
		return 8 * float64(s.Words*s.Passes)
	}
	return 4 * float64(s.Words*s.Passes)
}

// Load implements Problem.
func (s *Stream) Load(w *suite.Workspace) {
	if s.Traffic != device.Write {
		s.src = w.Filled(device.F32, s.Words, s.source())
	}
}

// WithOutput implements Problem.
func (s *Stream) WithOutput(output device.Buffer) device.Problem {
	return device.Stream{Traffic: s.Traffic, Level: s.Level, Passes: s.Passes, Word: wordOf(s.source().At(0)), Dst: output, Src: s.src}
}

func wordOf(value float64) uint32 { return math.Float32bits(float32(value)) }

// Check implements Problem. A read is checked by its checksum, and a write or a copy word for word.
func (s *Stream) Check(outputs []device.Buffer) ([]verify.Outcome, error) {
	source := s.source()
	if s.Traffic == device.Read {
		want := s.wordSum() * uint32(s.Passes)
		return verify.Totals(outputs, float64(want), func(sum, word float64) float64 { return float64(uint32(sum) + uint32(int32(word))) })
	}
	return verify.Buffers(outputs, verify.Chunk, func() verify.Reference {
		return func(want, tolerance []float64, offset int64) error {
			clear(tolerance)
			if s.Traffic == device.Copy {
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

// wordSum adds up the source's words, modulo 2^32.
func (s *Stream) wordSum() uint32 {
	var total atomic.Uint32
	var group sync.WaitGroup
	parts := int64(runtime.GOMAXPROCS(0))
	for part := range parts {
		group.Go(func() {
			var sum uint32
			values := make([]float64, device.StreamAlignment)
			for first := part * device.StreamAlignment; first < s.Words; first += parts * device.StreamAlignment {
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
