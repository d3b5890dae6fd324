package intake

import (
	"fmt"
	"io"
	"strings"

	"ridgeline/internal/format/logtext"
	"ridgeline/internal/human"
	"ridgeline/internal/textfile"
)

// The limits count bytes after decompression. A journal, or a document that --json printed, may be larger than a log, since it is
// never held whole as text.
const (
	MaxLogBytes     = 256 << 20
	MaxJournalBytes = 2 << 30

	// maxValueBytes bounds each record of a document, and each of its other members.
	maxValueBytes = 64 << 20

	// Beyond its first ratioExemptBytes, compressed data may expand at most maxExpansion times, which stops a decompression bomb.
	// A file of one repeated line expands 250 to 1,000 times.
	ratioExemptBytes = 2 << 20
	maxExpansion     = 200

	// The rows and the table headings (markers) of a log are limited too, since records take far more memory than their text.
	maxNumericLines = 400_000
	maxMarkers      = 100_000
)

var errExpansion = fmt.Errorf("%w: it expands over %d times, as no run or log does; unpack it if it is one",
	textfile.ErrTooLarge, maxExpansion)

func expandsTooFar(packed, unpacked uint64) bool {
	return unpacked > ratioExemptBytes+maxExpansion*packed
}

// tooLarge is the error for a file over a limit. Its value is the limit in bytes.
type tooLarge int64

func (limit tooLarge) Error() string {
	return "larger than the " + human.Bytes(float64(limit)) + " that such a file may be"
}

// bounded is a reader that fails with tooLarge past its limit, where io.LimitReader would end quietly.
type bounded struct {
	source      io.Reader
	left, limit int64
}

func (b *bounded) Read(buffer []byte) (int, error) {
	n, err := b.source.Read(buffer)
	b.left -= int64(n)
	if b.left < 0 {
		return 0, tooLarge(b.limit)
	}
	return n, err
}

// A counter counts the bytes that are read through it.
type counter struct {
	source io.Reader
	bytes  uint64
}

func (c *counter) Read(buffer []byte) (int, error) {
	n, err := c.source.Read(buffer)
	c.bytes += uint64(n)
	return n, err
}

// An expansionLimiter reads a decompressor's output, and fails once that has outgrown its input too far.
type expansionLimiter struct{ packed, unpacked *counter }

func (l expansionLimiter) Read(buffer []byte) (int, error) {
	n, err := l.unpacked.Read(buffer)
	if expandsTooFar(l.packed.bytes, l.unpacked.bytes) {
		return 0, errExpansion
	}
	return n, err
}

// readLogText reads another tool's log whole, within the limits of its kind.
func readLogText(source io.Reader, k kind) (string, error) {
	if k.jsonOf != nil && !k.jsonOf.JSON.MayBeMalformed {
		source = &textfile.JSONLimiter{Source: source, MaxBytes: maxValueBytes, MaxItems: 500_000, MaxMembers: 5_000_000}
	} else {
		source = &textfile.LineLimiter{Source: source, ExemptLines: 1_000_000, MinAverage: 16, MaxLineBytes: 16 << 20}
	}
	var text strings.Builder
	_, err := io.Copy(&text, source)
	return text.String(), err
}

var errTooManyResults = fmt.Errorf("%w: it has over %d lines of numbers, or %d headings; split it into several files",
	textfile.ErrTooLarge, maxNumericLines, maxMarkers)

// hasTooManyMarkers reports whether a text has more tables than a log may.
func hasTooManyMarkers(text string, marker logtext.Marker) bool {
	count := 0
	for line := range strings.Lines(text) {
		if marker(line) >= 0 {
			count++
		}
		if count > maxMarkers {
			return true
		}
	}
	return false
}

// hasTooManyRows reports whether a log has more rows than it may. Every line with a digit counts, except NCCL's own messages.
func hasTooManyRows(streams []logtext.Stream) bool {
	count := 0
	for _, stream := range streams {
		for line := range strings.Lines(stream.Text) {
			if strings.ContainsAny(line, "0123456789") && !strings.Contains(line, "NCCL INFO") {
				count++
			}
		}
	}
	return count > maxNumericLines
}
