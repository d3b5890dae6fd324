package intake

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"

	"ridgeline/internal/human"
	"ridgeline/internal/result"
	"ridgeline/internal/textfile"
)

// The limits count bytes after decompression. A journal, or a document of Ridgeline's, is never held whole as text.
const (
	MaxLogBytes     = 256 << 20
	MaxJournalBytes = 2 << 30
)

const tools = "nccl-tests, rccl-tests, perftest, pplx-kernels or torchao"

// A stray says why a file is none of those that can be read.
type stray string

func (s stray) Error() string { return string(s) }

const (
	emptyFile stray = "empty, so it holds no records"
	// launcherErrorOnly starts the stray of a file that holds a launcher's error. The error follows.
	launcherErrorOnly = "it holds only a launcher's error: "
)

type tooLarge int64

func (limit tooLarge) Error() string {
	return "larger than the " + human.Bytes(float64(limit)) + " that such a file may be"
}

// A file is a run, or else a log.
type file struct {
	run *result.Run
	log *log
}

// openFile reads once from start to end, so that a pipe will do.
func openFile(path string) (file, error) {
	source, err := os.Open(path)
	if err != nil {
		return file{}, textfile.Cannot("read", path, err)
	}
	defer source.Close()
	f, err := read(source, path)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrChecksum) {
		err = errors.New("the data is cut short or damaged; copy the file again")
	}
	if err != nil {
		return f, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

const headBytes = 64 << 10

func read(source io.Reader, path string) (file, error) {
	plain := regular(source)
	raw := bufio.NewReader(source)
	if plain != nil && hasPrefix(raw, "PK\x03\x04") {
		if run, err := openBundle(plain, path); run != nil || err != nil {
			return file{run: run}, err
		}
	}
	if source = raw; hasPrefix(raw, "\x1f\x8b") {
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return file{}, err
		}
		source, plain = unzipped, nil
	}
	in := bufio.NewReaderSize(textfile.Decode(source), headBytes)
	head, err := in.Peek(headBytes)
	if err != nil && err != io.EOF {
		return file{}, err
	}
	kind, err := sniff(head)
	if err != nil {
		return file{}, err
	}
	limit := int64(MaxLogBytes)
	if kind == journal || kind == document {
		limit = MaxJournalBytes
	}
	if plain != nil && plain.size > limit {
		return file{}, tooLarge(limit)
	}
	source = &bounded{in, limit, limit}
	if kind == journal && plain != nil {
		// Given the file itself, the journal's reader can count its lines first, which saves memory.
		if _, err := plain.Seek(0, io.SeekStart); err == nil {
			source = plain.File
		}
	}
	if kind == journal || kind == document {
		run, err := readOwn(source, kind, path)
		return file{run: &run}, err
	}
	text, err := io.ReadAll(source)
	if err != nil {
		return file{}, err
	}
	l, err := readLog(string(text), kind, path)
	return file{log: l}, err
}

type regularFile struct {
	*os.File
	size int64
}

// regular is nil for a pipe.
func regular(source io.Reader) *regularFile {
	if f, isFile := source.(*os.File); isFile {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return &regularFile{f, info.Size()}
		}
	}
	return nil
}

func hasPrefix(in *bufio.Reader, magic string) bool {
	head, _ := in.Peek(len(magic)) // a failed read fails again
	return bytes.Equal(head, []byte(magic))
}

// bounded fails where io.LimitReader would end quietly.
type bounded struct {
	source      io.Reader
	left, limit int64
}

func (b *bounded) Read(buffer []byte) (int, error) {
	n, err := b.source.Read(buffer)
	if b.left -= int64(n); b.left < 0 {
		return 0, tooLarge(b.limit)
	}
	return n, err
}
