package intake

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"ridgeline/internal/result"
)

// openBundle reads the run in a zip, such as `report --format zip` writes. The run is nil for any other file.
func openBundle(source *regularFile, name string) (*result.Run, error) {
	archive, err := zip.NewReader(source, source.size)
	if err != nil {
		return nil, nil
	}
	journals, _ := fs.Glob(archive, "*/"+result.JournalFile) // the pattern is sound
	if len(journals) == 0 {
		return nil, nil
	} else if len(journals) > 1 {
		return nil, stray(fmt.Sprintf("a zip of %d runs; unpack it, and name those that are meant", len(journals)))
	}
	// The journal's reader needs far less memory for a file than for a stream.
	folder, err := os.MkdirTemp("", "ridgeline-bundle-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	for _, file := range []string{result.JournalFile, result.ManifestFile} {
		if err := unpack(archive, path.Join(path.Dir(journals[0]), file), filepath.Join(folder, file)); err != nil {
			return nil, err
		}
	}
	run, err := result.Open(folder)
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), folder+string(filepath.Separator), ""))
	}
	run.Name = name
	for i, warning := range run.Warnings {
		run.Warnings[i] = strings.ReplaceAll(warning, folder, name)
	}
	return &run, nil
}

// unpack passes over a file that is absent.
func unpack(archive *zip.Reader, name, to string) error {
	packed, err := archive.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer packed.Close()
	// The reader fails on more bytes than were declared.
	if info, err := packed.Stat(); err == nil && uint64(info.Size()) > MaxJournalBytes {
		return tooLarge(MaxJournalBytes)
	}
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, packed)
	return errors.Join(err, file.Close())
}
