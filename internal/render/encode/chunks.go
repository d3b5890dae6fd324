// Package encode turns records into JSON and CSV as a stream, without reflection or garbage, since there may be millions.
package encode

import (
	"errors"
	"io"
	"runtime"
	"sync"

	"ridgeline/internal/record"
)

const (
	chunkRecords = 1024
	mostWorkers  = 8
)

// inChunks writes what add appends for each record, in order. It calls add from several goroutines.
func inChunks(w io.Writer, records []record.Record, add func(text []byte, r *record.Record) ([]byte, error)) error {
	texts := make([][]byte, min(runtime.GOMAXPROCS(0), mostWorkers))
	errs := make([]error, len(texts))
	for len(records) > 0 {
		var workers sync.WaitGroup
		for i := range texts {
			chunk := records[:min(len(records), chunkRecords)]
			records = records[len(chunk):]
			workers.Go(func() {
				text, err := texts[i][:0], error(nil)
				for j := 0; j < len(chunk) && err == nil; j++ {
					text, err = add(text, &chunk[j])
				}
				texts[i], errs[i] = text, err
			})
		}
		workers.Wait()
		if err := errors.Join(errs...); err != nil {
			return err
		}
		for _, text := range texts {
			if _, err := w.Write(text); err != nil {
				return err
			}
		}
	}
	return nil
}

// verbatim marks the printable ASCII characters, but for those given.
func verbatim(except string) (set *[256]bool) {
	set = new([256]bool)
	for c := ' '; c <= '~'; c++ {
		set[c] = true
	}
	for _, c := range except {
		set[c] = false
	}
	return set
}

func allIn(set *[256]bool, text string) bool {
	for i := range len(text) {
		if !set[text[i]] {
			return false
		}
	}
	return true
}
