package input

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
)

// maxTitleLines is how many lines of text may come above a header.
const maxTitleLines = 20

// table is a CSV or TSV file, split at its header.
type table struct {
	// above and body are the text before and after the header.
	above     string
	header    []string
	body      string
	delimiter rune
	// column is the one that has the ids.
	column int
}

func (t table) headerLine() int { return 1 + strings.Count(t.above, "\n") }

func newRows(text string, delimiter rune) *csv.Reader {
	rows := csv.NewReader(strings.NewReader(text))
	rows.Comma = delimiter
	rows.FieldsPerRecord = -1
	rows.TrimLeadingSpace = delimiter != '\t'
	return rows
}

// findTable looks for a header. It passes over no id, and above a header of one column, over no word that could be a name.
func (k listKind) findTable(text string) (table, bool) {
	offset, titles, singleWords := 0, 0, false
	for line := range strings.Lines(text) {
		if bare(line) != "" && !isComment(line) && !separatorLine.MatchString(line) {
			t, isHeader := k.readHeader(line)
			if isHeader && (len(t.header) > 1 || !singleWords) {
				t.above, t.body = text[:offset], text[offset+len(line):]
				return t, true
			}
			titles++
			if titles > maxTitleLines || uuidForm.MatchString(withoutComment(line)) {
				break
			}
			singleWords = singleWords || k.form.MatchString(bare(withoutComment(line)))
		}
		offset += len(line)
	}
	return table{}, false
}

// isComment tells a remark from a first cell such as "#" or "#4711".
func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "# ") }

// readHeader reads a line as a header, which must have exactly one column for the ids.
func (k listKind) readHeader(line string) (table, bool) {
	for _, wanted := range k.headers {
		matches := func(cell string) bool { return wanted.MatchString(bare(withoutComment(cell))) }
		for _, delimiter := range ",;\t|" {
			header, err := newRows(line, delimiter).Read()
			column := slices.IndexFunc(header, matches)
			if err != nil || column < 0 {
				continue
			}
			if slices.ContainsFunc(header[column+1:], matches) {
				return table{}, false
			}
			// With a single cell, a later delimiter may still be the right one.
			if len(header) > 1 || !strings.ContainsAny(withoutComment(line), ";\t|") {
				return table{header: header, delimiter: delimiter, column: column}, true
			}
		}
	}
	return table{}, false
}

// readColumn reads the id of every row. A row that could name a device is either read or refused.
func (l *idList) readColumn(t table) {
	l.checkTitle(t)
	linesAbove := t.headerLine()
	rows := newRows(t.body, t.delimiter)
	for !l.stopped() {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			l.faults.Add(linesAbove+syntax.Line, "%v", syntax.Err)
			return
		}
		line, _ := rows.FieldPos(0)
		line += linesAbove
		switch {
		case bare(strings.Join(row, "")) == "", slices.Equal(row, t.header): // The header comes again where files were joined.
		case isComment(row[0]) && len(row) == 1:
		case isComment(row[0]):
			l.faults.Add(line, "it looks like a comment, and has the cells of a row: delete it, or take off the #")
		case t.column >= len(row) || bare(row[t.column]) == "":
			l.faults.Add(line, "it has no id in column %d: give it one, or delete the row", t.column+1)
		default:
			l.add(line, bare(row[t.column]))
		}
	}
}

// checkTitle refuses a line above the header that is filled in as a row is.
func (l *idList) checkTitle(t table) {
	isBlank := func(cell string) bool { return bare(cell) == "" }
	number := 0
	for line := range strings.Lines(t.above) {
		number++
		if isBlank(line) || isComment(line) {
			continue
		}
		row, _ := newRows(line, t.delimiter).Read() // A title need not be CSV.
		if len(row) == len(t.header) && !slices.ContainsFunc(row, isBlank) && l.kind.form.MatchString(bare(row[t.column])) {
			l.faults.Add(number, "it could be a row, and is above the header: move it below, or delete it")
		}
	}
}
