package export

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"ridgeline/internal/report"
	"ridgeline/internal/result"
)

// sources are the paths that the user named. A record may say that it came from any file, and only these are taken at its word.
type sources struct {
	named map[string]bool
	// loose are the logs that were named one by one, where they are several.
	loose []string
}

func sourcesOf(inputs []report.Input, paths []string) sources {
	s, runs := sources{named: map[string]bool{}}, map[string]bool{}
	for _, in := range inputs {
		runs[in.Runs[0].Name] = true
	}
	for _, name := range paths {
		if s.named[name] = true; !runs[name] {
			s.loose = append(s.loose, name)
		}
	}
	return s
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// logs lists those that were named by themselves and make up the run.
func (s sources) logs(run result.Run) []string {
	if !s.named[run.Name] {
		return s.loose
	} else if len(run.Records) > 0 && run.Records[0].Details[result.DetailImportedFrom] == run.Name {
		return []string{run.Name}
	}
	return nil
}

// home is the folder that the bundle's stands for: a run directory, or the one above the folder that holds all of the logs.
// Every file keeps its path from there, as do the page's links.
func (s sources) home(run result.Run) string {
	holder := absolute(run.Name)
	if logs := s.logs(run); logs != nil {
		holder = filepath.Dir(absolute(logs[0]))
		for _, log := range logs {
			for !filepath.IsLocal(relative(holder, log)) && holder != filepath.Dir(holder) {
				holder = filepath.Dir(holder)
			}
		}
	} else if _, err := os.Lstat(filepath.Join(holder, result.JournalFile)); err == nil {
		return holder
	}
	return filepath.Dir(holder)
}

func absolute(name string) string {
	if whole, err := filepath.Abs(name); err == nil {
		return whole
	}
	return name
}

func relative(from, to string) string {
	name, _ := filepath.Rel(absolute(from), absolute(to)) // "" cannot be opened
	return name
}

// copy adds the files that a run was read from. A journal by itself has none.
func (s sources) copy(f *folder, run result.Run) {
	switch logs := s.logs(run); {
	case logs != nil:
		for _, log := range logs {
			f.copyFile(os.DirFS(filepath.Dir(log)), filepath.Base(log), log)
		}
	case isFolder(run.Name):
		f.copyFolder(run)
	case run.Manifest != nil:
		f.leaveOut(run.Name, "a bundle's raw logs are copied only from its unpacked folder")
	}
}

// copyFolder takes a run directory whole. Of any other folder it takes only the logs, as the rest may be private.
func (f *folder) copyFolder(run result.Run) {
	root, err := os.OpenRoot(run.Name)
	if f.err = errors.Join(f.err, err); err != nil {
		return
	}
	defer root.Close()
	if _, err := root.Lstat(result.JournalFile); err == nil {
		_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error { // each error is noted here
			if err != nil {
				f.leaveOut(filepath.Join(run.Name, name), why(err))
			} else if !entry.IsDir() {
				f.copyFile(root.FS(), name, filepath.Join(run.Name, name))
			}
			return nil
		})
		return
	}
	seen := map[string]bool{"": true}
	for i := range run.Records {
		if log := run.Records[i].Details[result.DetailImportedFrom]; !seen[log] {
			seen[log] = true
			f.copyFile(root.FS(), relative(run.Name, log), log)
		}
	}
}

func (f *folder) copyFile(from fs.FS, name, shown string) {
	// Opening a pipe would wait for a writer.
	info, err := fs.Stat(from, name)
	if err != nil {
		f.leaveOut(shown, why(err))
		return
	} else if !info.Mode().IsRegular() {
		f.leaveOut(shown, "not a regular file")
		return
	} else if f.output != nil && os.SameFile(info, f.output) {
		return
	}
	file, err := from.Open(name)
	if err != nil {
		f.leaveOut(shown, why(err))
		return
	}
	defer file.Close()
	f.add(relative(f.home, shown), info.ModTime(), func(w io.Writer) error {
		_, err := io.Copy(w, io.LimitReader(file, info.Size())) // a run that is still going has no end
		return err
	})
}

func (f *folder) leaveOut(name, why string) { f.leftOut = append(f.leftOut, name+": "+why) }

// why words an error without the system call's name.
func why(err error) string {
	if pathError, is := errors.AsType[*fs.PathError](err); is {
		err = pathError.Err
	}
	return strings.Replace(err.Error(), "path escapes from parent", "a link that may lead out of the run", 1)
}
