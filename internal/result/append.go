package result

import (
	"errors"
	"os"
	"path/filepath"
)

// Append adds text to a log, which it makes if need be.
func (d Directory) Append(name, text string) error {
	path := d.Path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return cannot("write", path, err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err == nil {
		_, err = file.WriteString(text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return cannot("write", path, err)
	}
	return nil
}
