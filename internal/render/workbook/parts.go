package workbook

import (
	"archive/zip"
	"compress/flate"
	"encoding/xml"
	"fmt"
	"io"
	"strings"
)

// The parts of the least workbook that Excel takes. Tabs are written directly, since a million rows are tens of millions of cells.
const (
	schemas       = "http://schemas.openxmlformats.org/"
	mainSchema    = schemas + "spreadsheetml/2006/main"
	relationships = schemas + "officeDocument/2006/relationships"
	contentType   = "application/vnd.openxmlformats-officedocument.spreadsheetml."

	typesPart = `<Types xmlns="` + schemas + `package/2006/content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
		`<Default Extension="xml" ContentType="application/xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="` + contentType + `sheet.main+xml"/>` +
		`<Override PartName="/xl/styles.xml" ContentType="` + contentType + `styles+xml"/>%s</Types>`
	relationsPart = `<Relationships xmlns="` + schemas + `package/2006/relationships">%s</Relationships>`
	relation      = `<Relationship Id="rId%d" Type="` + relationships + `/%s" Target="%s"/>`
	bookPart      = `<workbook xmlns="` + mainSchema + `" xmlns:r="` + relationships + `">` +
		`<bookViews><workbookView/></bookViews><sheets>%s</sheets></workbook>`
	// Style 1 is bold.
	stylesPart = `<styleSheet xmlns="` + mainSchema + `"><fonts count="2">` +
		`<font><sz val="11"/><name val="` + typeface + `"/></font><font><b/><sz val="11"/><name val="` + typeface + `"/></font></fonts>` +
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>` +
		`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>` +
		`<cellXfs count="2"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>` +
		`<xf numFmtId="0" fontId="1" fillId="0" borderId="0" xfId="0" applyFont="1"/></cellXfs>` +
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`
	sheetStart = xml.Header + `<worksheet xmlns="` + mainSchema + `"><sheetViews><sheetView workbookViewId="0">` +
		`<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>` +
		`<sheetFormatPr defaultColWidth="16" defaultRowHeight="15"/>%s<sheetData>`
)

// QuickArchive gives up a little size: the usual level takes longer than all the rest.
func QuickArchive(w io.Writer) *zip.Writer {
	archive := zip.NewWriter(w)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	return archive
}

// WriteTabs writes a workbook as a stream.
func WriteTabs(w io.Writer, tabs []Tab) error {
	var types, sheets, relations strings.Builder
	target := func(i int) string { return fmt.Sprintf("worksheets/sheet%d.xml", i+1) }
	taken := reservedNames()
	for i, t := range tabs {
		fmt.Fprintf(&types, `<Override PartName="/xl/%s" ContentType="%sworksheet+xml"/>`, target(i), contentType)
		fmt.Fprintf(&sheets, `<sheet name="%s" sheetId="%d" r:id="rId%[2]d"/>`, legalName(t.name, taken), i+1)
		fmt.Fprintf(&relations, relation, i+1, "worksheet", target(i))
	}
	fmt.Fprintf(&relations, relation, len(tabs)+1, "styles", "styles.xml")

	archive := QuickArchive(w)
	for _, part := range [][2]string{
		{"[Content_Types].xml", fmt.Sprintf(typesPart, &types)},
		{"_rels/.rels", fmt.Sprintf(relationsPart, fmt.Sprintf(relation, 1, "officeDocument", "xl/workbook.xml"))},
		{"xl/workbook.xml", fmt.Sprintf(bookPart, &sheets)},
		{"xl/_rels/workbook.xml.rels", fmt.Sprintf(relationsPart, &relations)},
		{"xl/styles.xml", stylesPart},
	} {
		file, err := archive.Create(part[0])
		if err == nil {
			_, err = io.WriteString(file, xml.Header+part[1])
		}
		if err != nil {
			return err
		}
	}
	for i, t := range tabs {
		if err := t.write(archive, "xl/"+target(i)); err != nil {
			return err
		}
	}
	return archive.Close()
}
