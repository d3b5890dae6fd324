package device

// MaxFFT is the longest transform.
const MaxFFT = 1 << 20

// FFT is Batch forward transforms of N points each, one after another in memory, unscaled and in natural order.
// N is a power of two from 2 to MaxFFT. The buffers are F32, with real and imaginary parts interleaved.
type FFT struct {
	N, Batch int64
	Out, In  Buffer
}

func (FFT) Name() string { return "fft" }
