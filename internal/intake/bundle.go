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

	"ridgeline/internal/record"
)

// openBundle reads the run in a zip file, such as `report --format zip` writes. It returns nil if the file is no such zip.
func openBundle(source *regularFile, name string) (*record.Run, error) {
	archive, err := zip.NewReader(source, source.size)
	if err != nil {
		return nil, nil
	}
	journals, _ := fs.Glob(archive, "*/"+record.JournalFile) // the pattern is valid
	if len(journals) == 0 {
		return nil, nil
	}
	if len(journals) > 1 {
		return nil, unreadable(fmt.Sprintf("a zip of %d runs; unpack it, and name those that are meant", len(journals)))
	}
	// The journal's reader needs far less memory for a file than for a stream.
	folder, err := os.MkdirTemp("", "ridgeline-bundle-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	for _, file := range []string{record.ManifestFile, record.JournalFile} {
		member := path.Join(path.Dir(journals[0]), file)
		if err := unpack(archive, member, filepath.Join(folder, file), source.size); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	run, err := record.Open(folder)
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), folder+string(filepath.Separator), ""))
	}
	run.Name = name
	for _, messages := range [][]string{run.Warnings, run.Damage} {
		for i, message := range messages {
			messages[i] = strings.ReplaceAll(message, folder, name)
		}
	}
	return &run, nil
}

// unpack copies one file of a zip to a path, within the limits on size. A file that is absent is no error.
func unpack(archive *zip.Reader, name, to string, archiveBytes int64) error {
	packed, err := archive.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer packed.Close()
	info, err := packed.Stat()
	if err != nil {
		return err
	}
	header, isFile := info.Sys().(*zip.FileHeader)
	if !isFile {
		return errors.New("it is a folder")
	}
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	// The zip's reader fails on more bytes than the header declares.
	switch {
	case path.Base(name) == record.ManifestFile:
		// A manifest of many identical nodes compresses so well that it would fail the limit on expansion. ReadManifest applies its
		// own limits.
		_, err = record.ReadManifest(io.TeeReader(packed, file))
		if err == nil {
			// Read to the end, where the zip's reader tests the checksum.
			_, err = io.Copy(io.Discard, &bounded{source: packed, left: headBytes, limit: headBytes})
		}
		if errors.Is(err, record.ErrDamagedManifest) {
			err = nil // opening the run reports it
		}
	case header.UncompressedSize64 > MaxJournalBytes:
		err = tooLarge(MaxJournalBytes)
	case expandsTooFar(min(header.CompressedSize64, uint64(archiveBytes)), header.UncompressedSize64):
		err = errExpansion
	default:
		_, err = io.Copy(file, packed)
	}
	return errors.Join(err, file.Close())
}
