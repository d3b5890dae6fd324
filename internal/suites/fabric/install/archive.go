package install

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// maxPacked is far above perftest's source or binaries, and stops a --source that names the wrong folder.
const maxPacked = 256 << 20

// A bundle is an archive that travels as a request's attachment.
type bundle struct{ archive []byte }

func (b *bundle) WriteAttachment(w io.Writer) error {
	_, err := w.Write(b.archive)
	return err
}

func (b *bundle) ReadAttachment(r io.Reader) (err error) {
	b.archive, err = io.ReadAll(r)
	return err
}

// pack archives the files, links and folders whose own names are wanted. It keeps their times, which make goes by.
func pack(folder string, wanted func(name string) bool) ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	tree := os.DirFS(folder)
	total := int64(0)
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
			return err
		case !wanted(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case !wanted(entry.Name()) || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		total += info.Size()
		if total > maxPacked {
			return fmt.Errorf("it holds more than %d MiB", maxPacked>>20)
		}
		header := tar.Header{Name: path, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
		var content []byte
		switch entry.Type() {
		case fs.ModeDir:
			header.Typeflag = tar.TypeDir
		case fs.ModeSymlink:
			header.Typeflag = tar.TypeSymlink
			header.Linkname, err = fs.ReadLink(tree, path)
		default:
			content, err = fs.ReadFile(tree, path)
		}
		header.Size = int64(len(content))
		if err == nil {
			err = archive.WriteHeader(&header)
		}
		if err == nil {
			_, err = archive.Write(content)
		}
		return err
	})
	err = errors.Join(err, archive.Close(), zipped.Close())
	return packed.Bytes(), err
}

// unpack extracts an archive from pack, and writes nothing outside the folder.
func unpack(packed []byte, folder string) error {
	zipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = os.MkdirAll(folder, 0o755)
	}
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	archive := tar.NewReader(zipped)
	for {
		header, err := archive.Next()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		if err := extract(root, header, archive); err != nil {
			return err
		}
	}
}

func extract(root *os.Root, header *tar.Header, from io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return root.Mkdir(header.Name, 0o755)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, header.Name)
	}
	content, err := io.ReadAll(from)
	if err == nil {
		err = root.WriteFile(header.Name, content, fs.FileMode(header.Mode).Perm()|0o600)
	}
	if err != nil {
		return err
	}
	return root.Chtimes(header.Name, header.ModTime, header.ModTime)
}
