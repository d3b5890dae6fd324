package encode

import (
	"bufio"
	"encoding/json"
	"io"

	"ridgeline/internal/record"
)

// Journal writes a record on each line, as records.jsonl has them.
func Journal(w io.Writer, records []record.Record) error {
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	for _, r := range records {
		if err := encoder.Encode(encodableRecord(r)); err != nil {
			return err
		}
	}
	return out.Flush()
}
