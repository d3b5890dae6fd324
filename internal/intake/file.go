package intake

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"ridgeline/internal/format/logtext"
	"ridgeline/internal/record"
	"ridgeline/internal/textfile"
)

// unreadable is the error for a file that is neither a run nor a log with results. Its text is the reason.
type unreadable string

func (s unreadable) Error() string { return string(s) }

const (
	emptyFile unreadable = "empty, so it holds no records"
	// launcherErrorOnly starts the reason for a file that holds a launcher's error. The error follows.
	launcherErrorOnly = "it holds only a launcher's error: "
)

// A file is what one path turned out to hold. Either run or log is set.
type file struct {
	run *record.Run
	log *log
}

// openFile reads a run or a log. It reads once from start to end, so the path may be a pipe.
func (importers importerList) openFile(path string) (file, error) {
	source, err := os.Open(path)
	if err != nil {
		return file{}, textfile.Cannot("read", path, err)
	}
	defer source.Close()
	f, err := importers.read(source, path)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrChecksum) {
		err = errors.New("the data is cut short or damaged; copy the file again")
	}
	if err != nil && !strings.HasPrefix(err.Error(), path+": ") {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return f, err
}

// headBytes is how much of the start of a file is examined to detect its format.
const headBytes = 64 << 10

// read detects what a source holds from its content, and parses it within the size limit of that kind.
func (importers importerList) read(source io.Reader, path string) (file, error) {
	plain := regular(source)
	raw := bufio.NewReader(source)
	if plain != nil && hasPrefix(raw, "PK\x03\x04") {
		if run, err := openBundle(plain, path); run != nil || err != nil {
			return file{run: run}, err
		}
	}
	if hasPrefix(raw, gzipMagic) {
		plain = nil
	}
	in, kind, err := importers.identify(raw)
	if err != nil {
		return file{}, err
	}
	limit := int64(MaxLogBytes)
	if kind.isOwn() {
		limit = MaxJournalBytes
	}
	if plain != nil && plain.size > limit {
		return file{}, tooLarge(limit)
	}
	if kind == journal && plain != nil && filepath.Base(path) == record.JournalFile {
		// The run.json beside it says whether the run finished.
		run, err := record.Open(path)
		return file{run: &run}, err
	}
	source = &bounded{source: in, left: limit, limit: limit}
	if kind == journal && plain != nil {
		// Given the file itself, the journal's reader can count its lines first, which saves memory.
		if _, err := plain.Seek(0, io.SeekStart); err == nil {
			source = plain.File
		}
	}
	if kind.isOwn() {
		run, err := readOwn(source, kind, path)
		return file{run: &run}, err
	}
	text, err := readLogText(source, kind)
	if err != nil {
		return file{}, err
	}
	l, err := importers.readLog(text, kind, path)
	return file{log: l}, err
}

const gzipMagic = "\x1f\x8b"

// identify returns a file's text, decompressed and decoded, and its kind.
func (importers importerList) identify(raw *bufio.Reader) (io.Reader, kind, error) {
	var source io.Reader = raw
	if hasPrefix(raw, gzipMagic) {
		packed := &counter{source: raw}
		unzipped, err := gzip.NewReader(packed)
		if err != nil {
			return nil, kind{}, err
		}
		source = expansionLimiter{packed, &counter{source: unzipped}}
	}
	text := bufio.NewReaderSize(textfile.Decode(source), headBytes)
	head, err := text.Peek(headBytes)
	if err != nil && err != io.EOF {
		return nil, kind{}, err
	}
	k, err := importers.sniff(head)
	return text, k, err
}

// ListsEnvironment reports whether a file is another tool's JSON output that includes its environment variables and arguments.
func ListsEnvironment(importers []*logtext.Importer, source io.Reader) bool {
	_, k, err := importerList(importers).identify(bufio.NewReader(source))
	return err == nil && k.jsonOf != nil && k.jsonOf.JSON.ListsEnvironment
}

type regularFile struct {
	*os.File
	size int64
}

// regular returns the source as a regular file, or nil for anything else, such as a pipe.
func regular(source io.Reader) *regularFile {
	if f, isFile := source.(*os.File); isFile {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return &regularFile{f, info.Size()}
		}
	}
	return nil
}

func hasPrefix(in *bufio.Reader, magic string) bool {
	head, _ := in.Peek(len(magic)) // the caller's next read returns the same error
	return bytes.Equal(head, []byte(magic))
}
