package intake

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ridgeline/internal/format/logtext"
	"ridgeline/internal/record"
)

// A tool that fails may leave a log with no result in it, and skipping that log would hide the failure. This file tells such
// logs from unrelated files, such as a README: a failed log is named like the logs that do have results.

// An unreadFile is a file in which no result was found.
type unreadFile struct {
	path string
	why  unreadable
}

var (
	compression = regexp.MustCompile(`\.(?:gz|bz2|xz|zst|zip)$`)
	digits      = regexp.MustCompile(`\d+`)
	letters     = regexp.MustCompile(`\pL+`)
	numbered    = regexp.MustCompile(`[a0]*0[a0]*`)
	errorStream = regexp.MustCompile(`(?:^|[^a-z])(?:std)?err(?:ors?)?(?:[^a-z]|$)`)
	prose       = regexp.MustCompile(`^(?:readme|notes?)\b|\.(?:md|rst)$`)
)

// A fileName is a name in the forms by which it is compared with others.
type fileName struct {
	// base is in lower case, without a compressor's suffix.
	base, extension string
	// words is the name with each number replaced by 0. shape also replaces each word by "a", or by 0 where it has a number. So
	// n1_n2.log has the words n0_n0.log and the shape 0_0.log.
	words, shape string
}

func nameOf(path string) fileName {
	base := compression.ReplaceAllString(strings.ToLower(filepath.Base(path)), "")
	extension := filepath.Ext(base)
	stem := digits.ReplaceAllString(strings.TrimSuffix(base, extension), "0")
	extension = digits.ReplaceAllString(extension, "0")
	shape := numbered.ReplaceAllString(letters.ReplaceAllString(stem, "a"), "0")
	return fileName{base: base, extension: extension, words: stem + extension, shape: shape + extension}
}

// logNames maps each form of the names of the logs that have results to the importer that read such a log.
type logNames struct{ extensions, words, shapes importersByName }

type importersByName map[string]*logtext.Importer

func namesOf(logs []*log) logNames {
	names := logNames{extensions: importersByName{}, words: importersByName{}, shapes: importersByName{}}
	for _, l := range logs {
		name := nameOf(l.path)
		importer := l.parts[0].importer
		names.extensions[name.extension] = importer
		names.words[name.words] = importer
		names.shapes[name.shape] = importer
	}
	return names
}

// importerOf returns the importer of the tool that a file with no result was meant to be a log of, or nil for an unrelated file.
func (n logNames) importerOf(f unreadFile, importers importerList) *logtext.Importer {
	name := nameOf(f.path)
	isEmpty := f.why == emptyFile
	// A name of one plain word, such as hosts.txt, resembles too many others. Its shape counts only with a log's extension.
	isDistinctive := name.shape != "a"+name.extension || slices.Contains([]string{".log", ".out"}, name.extension)
	switch {
	case n.words[name.words] != nil && !(isEmpty && errorStream.MatchString(name.base)):
		return n.words[name.words]
	case prose.MatchString(name.base):
		return nil
	case strings.HasPrefix(string(f.why), launcherErrorOnly):
		return importers.launched()
	case errorStream.MatchString(name.base):
		return nil
	case isDistinctive && n.shapes[name.shape] != nil:
		return n.shapes[name.shape]
	case isEmpty && name.extension != "":
		return n.extensions[name.extension]
	}
	return nil
}

// launched returns the importer of the first tool that is started by a launcher such as mpirun or srun, or nil.
func (importers importerList) launched() *logtext.Importer {
	for _, importer := range importers {
		if importer.IsLaunched {
			return importer
		}
	}
	return nil
}

// adoptFailedLogs adds an error record for each file that is named like the logs and holds no result. It returns the other files.
func (b *batch) adoptFailedLogs() (unrelated []unreadFile) {
	if len(b.logs) == 0 || len(b.unread) == 0 {
		return b.unread
	}
	names := namesOf(b.logs)
	for _, f := range b.unread {
		importer := names.importerOf(f, b.importers)
		if importer == nil {
			unrelated = append(unrelated, f)
			continue
		}
		r := record.Unread(f.path + " seems to be one of the logs, and gave no result (" + string(f.why) + ")")
		failed := &part{importer, logtext.Log{Records: []record.Record{r}}}
		b.logs = append(b.logs, &log{path: f.path, parts: []*part{failed}})
	}
	return unrelated
}
