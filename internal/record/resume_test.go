package record

import (
	"os"
	"strings"
	"testing"
)

func begun(t *testing.T) (Directory, *Journal) {
	directory := Directory(t.TempDir())
	journal, err := directory.Begin(Manifest{Schema: Schema, Seed: 7})
	if err != nil {
		t.Fatal(err)
	}
	return directory, journal
}

func TestAResumedRunGoesOnAfterItsLastWholeRecord(t *testing.T) {
	for text, kept := range map[string]int{
		"": 0, line[:40]: 0, "\ufeff" + line[:40]: 0, line: 1, line + "\r\n\r\n": 1, line + "\n\x00\x00": 1,
		line + "\n" + line[:len(line)-1]: 1, line + "\n" + line[:40] + "\x00\x00\n\n": 1, line + "\n" + line + "\n": 2,
	} {
		directory, journal := begun(t)
		journal.Close()
		os.WriteFile(directory.Path(JournalFile), []byte(text), 0o666)
		run, journal, err := directory.Resume()
		if err != nil || len(run.Records) != kept || run.Manifest.Seed != 7 {
			t.Fatalf("%q: %+v, %v", text, run, err)
		}
		journal.Append(Record{Schema: Schema, Suite: "s", Case: "added", Status: OK})
		journal.Close()
		if run, err = readRun(string(directory)); err != nil || run.Warnings != nil || len(run.Records) != kept+1 ||
			run.Records[kept].Case != "added" {
			t.Errorf("%q: %+v, %v", text, run, err)
		}
	}
}

func TestARunHasOneWriterAtATime(t *testing.T) {
	directory, journal := begun(t)
	for range 2 {
		if _, _, err := directory.Resume(); err == nil || !strings.Contains(err.Error(), "still writing") {
			t.Fatal(err)
		}
		journal.Close()
		var err error
		if _, journal, err = directory.Resume(); err != nil {
			t.Fatal(err)
		}
	}
	journal.Close()
}

func TestWhatCannotBeResumedIsLeftAsItWas(t *testing.T) {
	for _, c := range []struct{ journal, removed, want string }{
		{line + "\n" + line[:40], ManifestFile, "run.json is missing"},
		{"", JournalFile, "not a run directory"},
		{"hello\n" + line[:40], LogFolder, "line 1: not a record"},
		{"\xff\xfe\n\x00", LogFolder, "UTF-16"},
	} {
		directory, journal := begun(t)
		journal.Close()
		os.WriteFile(directory.Path(JournalFile), []byte(c.journal), 0o666)
		os.Remove(directory.Path(c.removed))
		_, _, err := directory.Resume()
		if after, _ := os.ReadFile(directory.Path(JournalFile)); err == nil || !strings.Contains(err.Error(), c.want) ||
			string(after) != c.journal {
			t.Errorf("%s: %v, %q", c.want, err, after)
		}
	}
}
