package result

import (
	"bufio"
	"errors"
	"io"
	"os"
)

// Stream is Write for a file that is too large to hold in memory.
func (d Directory) Stream(name string, write func(io.Writer) error) error {
	draft := d.Path("." + name + ".part")
	file, err := os.Create(draft)
	if err != nil {
		return cannot("write", d.Path(name), err)
	}
	buffered := bufio.NewWriterSize(file, 1<<16)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(draft, d.Path(name))
	}
	if err != nil {
		os.Remove(draft)
		return cannot("write", d.Path(name), err)
	}
	return nil
}
