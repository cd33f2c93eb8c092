package input

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	maxIDsMiB = 8
	maxIDs    = 100_000
	// maxTitleLines is how many lines of text may come above a header.
	maxTitleLines = 20
)

var (
	uuidForm = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
	// totalRow starts the row that a spreadsheet has below its data.
	totalRow = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum|count)(:|\s|$)`)
	// separatorLine is how Excel is told the delimiter.
	separatorLine = regexp.MustCompile(`^sep=.\n`)
)

// IsUUID reports whether text has the form of an id, and so needs no lookup by name.
func IsUUID(text string) bool { return len(text) == 36 && uuidForm.MatchString(text) }

// listKind is what a file of ids lists.
type listKind struct {
	// entry says what one entry is.
	entry string
	form  *regexp.Regexp
	// headers match the title of the column to read, the preferred one first.
	headers []*regexp.Regexp
}

var (
	deviceList = listKind{
		entry: "device id or hostname", form: regexp.MustCompile(`^[[:alnum:]][\w.-]{0,252}$`),
		headers: []*regexp.Regexp{regexp.MustCompile(`(?i)^(device[ _-]?)?(uu)?ids?$`), regexp.MustCompile(`(?i)^host[ _-]?names?$`)},
	}
	nodeList = listKind{
		entry: "node id or name", form: regexp.MustCompile(`^[\w.~-]{1,255}$`),
		headers: []*regexp.Regexp{regexp.MustCompile(`(?i)^(node[ _-]?)?(uu)?ids?$`), regexp.MustCompile(`(?i)^(node[ _-]?)?names?$`)},
	}
)

// IDs reads device ids or hostnames: one a line, or the column of a CSV or TSV
// file whose header is "id", or else "hostname". It skips blank lines, # comments,
// quotes, a title above the header and a total below the rows.
func IDs(r io.Reader) ([]string, error) { return deviceList.read(r) }

// NodeIDs is [IDs] for Ironic's nodes, whose column is "id" or "uuid", or else "name".
func NodeIDs(r io.Reader) ([]string, error) { return nodeList.read(r) }

func (k listKind) read(r io.Reader) ([]string, error) {
	text, err := readText(r, maxIDsMiB)
	if err != nil {
		return nil, err
	}
	list := idList{kind: k}
	if table, found := k.findTable(text); found {
		list.readColumn(table)
	} else {
		list.readLines(text)
	}
	if err := list.faults.err(); err != nil {
		return nil, err
	}
	if len(list.ids) == 0 {
		return nil, errors.New("it holds no ids")
	}
	return list.ids, nil
}

type idList struct {
	kind   listKind
	ids    []string
	faults Faults
}

func (l *idList) stopped() bool { return l.faults.full() || len(l.ids) > maxIDs }

// bare takes the spaces, quotes and delimiters off the ends of a cell.
func bare(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"',;\u200b", r) })
}

func (l *idList) add(line int, id string) {
	if !l.kind.form.MatchString(id) {
		l.faults.add(line, `%.80q is not a %s: want one a line, or a CSV file with a header that has one column "id"`, id, l.kind.entry)
		return
	}
	l.ids = append(l.ids, id)
	if len(l.ids) > maxIDs {
		l.faults.add(line, "there are more than %d ids", maxIDs)
	}
}

func (l *idList) readLines(text string) {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if l.stopped() {
			return
		}
		if id := bare(withoutComment(line)); id != "" && !separatorLine.MatchString(line) {
			l.add(number, id)
		}
	}
}

// table is the rows below a header.
type table struct {
	rows   *csv.Reader
	header []string
	column int
	// linesAbove is the number of lines before the header.
	linesAbove int
}

// findTable looks for a header. It never passes over a line that could be naming a device.
func (k listKind) findTable(text string) (table, bool) {
	linesAbove, titles, singleWords := 0, 0, false
	for line := range strings.Lines(text) {
		content := withoutComment(line)
		if bare(content) != "" && !separatorLine.MatchString(line) {
			t, isHeader := k.tableAt(text)
			if isHeader && (len(t.header) > 1 || !singleWords) {
				t.linesAbove = linesAbove
				return t, true
			}
			titles++
			if titles > maxTitleLines || uuidForm.MatchString(content) {
				break
			}
			singleWords = singleWords || k.form.MatchString(bare(content))
		}
		text = text[len(line):]
		linesAbove++
	}
	return table{}, false
}

// tableAt reads the first line of text as a header, which must have exactly one column for the devices.
func (k listKind) tableAt(text string) (table, bool) {
	for _, wanted := range k.headers {
		matches := func(cell string) bool { return wanted.MatchString(bare(withoutComment(cell))) }
		for _, delimiter := range ",;\t|" {
			rows := csv.NewReader(strings.NewReader(text))
			rows.Comma = delimiter
			rows.Comment = '#'
			rows.FieldsPerRecord = -1
			rows.TrimLeadingSpace = delimiter != '\t'
			header, err := rows.Read()
			column := slices.IndexFunc(header, matches)
			if err != nil || column < 0 {
				continue
			}
			if slices.ContainsFunc(header[column+1:], matches) {
				return table{}, false
			}
			// With a single cell, a later delimiter may still be the right one.
			firstLine, _, _ := strings.Cut(text, "\n")
			if len(header) > 1 || !strings.ContainsAny(withoutComment(firstLine), ";\t|") {
				return table{rows: rows, header: header, column: column}, true
			}
		}
	}
	return table{}, false
}

func withoutComment(text string) string {
	content, _, _ := strings.Cut(text, "#")
	return content
}

func (l *idList) readColumn(t table) {
	// Below a single header, the lines are not CSV: a comment after an id may hold quotes and commas.
	single := len(t.header) == 1
	t.rows.LazyQuotes = single
	for !l.stopped() {
		row, err := t.rows.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			l.faults.add(t.linesAbove+syntax.Line, "%v", syntax.Err)
			return
		}
		line, _ := t.rows.FieldPos(0)
		if single {
			row = []string{withoutComment(strings.Join(row, ","))}
		}
		switch {
		case t.holdsNoDevice(row):
		case t.column >= len(row) || bare(row[t.column]) == "":
			l.faults.add(t.linesAbove+line, "it has no id in column %d", t.column+1)
		default:
			l.add(t.linesAbove+line, bare(row[t.column]))
		}
	}
}

// holdsNoDevice is true of a blank row, a total, and the header again, as in files that were joined.
func (t table) holdsNoDevice(row []string) bool {
	text := bare(strings.Join(row, " "))
	if text == "" || slices.Equal(row, t.header) {
		return true
	}
	return totalRow.MatchString(text) && !uuidForm.MatchString(text)
}
