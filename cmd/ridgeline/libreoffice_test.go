//go:build long

package main

import (
	"context"
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// A spreadsheet is what LibreOffice made of a workbook, as flat OpenDocument.
type spreadsheet struct {
	Sheets []struct {
		Name  string `xml:"name,attr"`
		Cells []struct {
			Type    string `xml:"value-type,attr"`
			Value   string `xml:"value,attr"`
			Formula string `xml:"formula,attr"`
			Text    string `xml:"p"`
		} `xml:"table-row>table-cell"`
	} `xml:"body>spreadsheet>table"`
}

func TestLibreOfficeOpensEveryWorkbook(t *testing.T) {
	if _, err := exec.LookPath("soffice"); err != nil {
		if os.Getenv("RIDGELINE_REQUIRE_LIBREOFFICE") == "1" {
			t.Fatal("LibreOffice is required, and soffice is not on PATH")
		}
		t.Skip("the workbooks were not opened: soffice is not on PATH")
	}
	folder := t.TempDir()
	book, _ := runFailing(t, "report", oddRun(t, 1), "--format", "xlsx", "--out", folder)
	check(t, os.WriteFile(filepath.Join(folder, "report.xlsx"), book, 0o666))
	books, _ := filepath.Glob(filepath.Join(folder, "*.xlsx"))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	options := []string{"-env:UserInstallation=file://" + t.TempDir(), "--headless", "--convert-to", "fods", "--outdir", folder}
	if printed, err := exec.CommandContext(ctx, "soffice", append(options, books...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, printed)
	}

	got := map[string][]string{}
	for _, book := range books {
		text, err := os.ReadFile(strings.TrimSuffix(book, "xlsx") + "fods")
		check(t, err)
		var opened spreadsheet
		check(t, xml.Unmarshal(text, &opened))
		for _, sheet := range opened.Sheets {
			name := filepath.Base(book) + " " + sheet.Name
			for _, c := range sheet.Cells {
				got[name] = append(got[name], c.Type+":"+c.Value)
				if c.Type == "string" {
					got[name] = append(got[name], c.Text)
				}
				if c.Formula != "" {
					t.Errorf("%s has the formula %s", name, c.Formula)
				}
			}
		}
	}
	hosts := []string{"<script>", "=1+1", `a"b',c\nFAIL: d`, `e\x1b[2J\x00\u202e` + "\ufffd_x0041_"}
	want := map[string][]string{
		"report.xlsx Verdict":                  {"Verdict", "4 cases measured, 2 wrong, 1 did not finish, 1 not tested"},
		"report.xlsx Findings":                 {"wrong-result", "=1+1 cuda:0: 1 wrong result in gemv tuned f32 64"},
		"report.xlsx Hosts":                    append(hosts, "failed", "incomplete"),
		"report.xlsx Untested":                 {"skipped", hosts[3]},
		"report.xlsx roofline":                 append(hosts, "float:200", "float:2.5", "float:64"),
		"report.xlsx distance":                 append(hosts, "float:50"),
		"report.xlsx grouped-gemm":             append(hosts, "float:200"),
		"report.xlsx burn-in":                  append(hosts, "float:200"),
		"report.xlsx collective":               append(hosts, "float:2.5", "true"),
		"report.xlsx moe":                      append(hosts, "float:2.5"),
		"report.xlsx fabric":                   append(hosts, "float:371.25", "float:1.75"),
		"report.xlsx _2_2_script_":             append(hosts, "float:200"),
		"ib_bw_pps_perf.xlsx ib_write_bw_qp_1": append(hosts, "float:371.25", "float:4096"),
		"ib_lat_perf.xlsx ib_write_lat_lat":    append(hosts, "float:1.75"),
	}
	for name, cells := range want {
		for _, cell := range cells {
			if !slices.Contains(got[name], cell) {
				t.Errorf("%s lacks %q: %q", name, cell, got[name])
			}
		}
	}
	if len(got) != len(want) {
		t.Errorf("there are %d sheets, want %d", len(got), len(want))
	}
}
