package matrixmarket

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	gzipMagic      = "\x1f\x8b"
	tarMagic       = "ustar"
	tarMagicOffset = 257
)

// otherContainers are the formats that are not read, by their magic. Naming one in an error helps more than calling it binary.
var otherContainers = map[string]string{
	"PK\x03\x04":       "zip",
	"BZh":              "bzip2",
	"\xfd7zXZ":         "xz",
	"\x28\xb5\x2f\xfd": "zstd",
}

// unwrap strips compression, archive and text encoding, each recognised by its content, and never seeks.
func unwrap(r io.Reader) (io.Reader, error) {
	in := bufio.NewReaderSize(r, 1<<16)
	if hasMagic(in, 0, gzipMagic) {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, describeArchiveError(err)
		}
		in = bufio.NewReader(unzipped)
	}
	for magic, name := range otherContainers {
		if hasMagic(in, 0, magic) {
			return nil, fmt.Errorf("this is a %s file; unpack it first (only gzip is read directly)", name)
		}
	}
	var text io.Reader = in
	if isTar(in) {
		member, err := mainMember(in)
		if err != nil {
			return nil, describeArchiveError(err)
		}
		// gzip's checksum comes after the whole archive.
		text = io.MultiReader(member, drain{in})
	}
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop)), nil
}

func hasMagic(in *bufio.Reader, offset int, magic string) bool {
	head, _ := in.Peek(offset + len(magic)) // a failed read fails again, with a line number
	return len(head) > offset && string(head[offset:]) == magic
}

// isTar reports whether the input begins with a tar header. Besides the magic, it looks for
// the zeros that pad a member's name, since a comment may hold the word "mustard".
func isTar(in *bufio.Reader) bool {
	head, _ := in.Peek(tarMagicOffset)
	return bytes.IndexByte(head, 0) >= 0 && hasMagic(in, tarMagicOffset, tarMagic)
}

// mainMember finds NAME/NAME.mtx. SuiteSparse puts right-hand sides and coordinates beside it.
func mainMember(r io.Reader) (io.Reader, error) {
	archive := tar.NewReader(r)
	for {
		member, err := archive.Next()
		if err == io.EOF {
			return nil, errors.New("this tar archive holds no NAME/NAME.mtx; unpack it and name the .mtx file")
		}
		if err != nil {
			return nil, err
		}
		if path.Base(member.Name) == path.Base(path.Dir(member.Name))+".mtx" {
			return archive, nil
		}
	}
}

// A drain is a reader that discards its source, and returns only the source's error or io.EOF.
type drain struct{ source io.Reader }

func (d drain) Read([]byte) (int, error) {
	if _, err := io.Copy(io.Discard, d.source); err != nil {
		return 0, err
	}
	return 0, io.EOF
}

// describeArchiveError rewords gzip's and tar's errors to say what the user should do. Others pass through.
func describeArchiveError(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the gzip or tar data is cut short; download or copy the file again")
	case corrupt, errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader), errors.Is(err, tar.ErrHeader):
		return errors.New("the gzip or tar data is damaged; download or copy the file again")
	}
	return err
}
