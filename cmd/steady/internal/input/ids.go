// Package input reads the command's own files: lists of ids, racks and fixtures.
package input

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/steady-sdk/steady/internal/document"
)

const (
	maxIDsMiB  = 8
	maxIDs     = 100_000
	maxLines   = 1_100_000 // A spreadsheet has fewer rows.
	maxLineKiB = 64
)

var (
	uuidForm = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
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

// IDs reads device ids or hostnames: one a line, with # comments, or the column of a CSV or TSV
// file whose header is "id", or else "hostname". It skips blank lines, quotes, and a title above the header.
func IDs(r io.Reader) ([]string, error) { return deviceList.read(r) }

// NodeIDs is [IDs] for Ironic's nodes, whose column is "id" or "uuid", or else "name".
func NodeIDs(r io.Reader) ([]string, error) { return nodeList.read(r) }

func (k listKind) read(r io.Reader) ([]string, error) {
	text, err := document.ReadText(r, maxIDsMiB)
	if err != nil {
		return nil, err
	}
	if err := checkLines(text); err != nil {
		return nil, err
	}
	list := idList{kind: k}
	table, isTable := k.findTable(text)
	switch {
	case !isTable:
		list.readLines(text, 0)
	case len(table.header) == 1:
		list.readLines(table.body, table.headerLine())
	default:
		list.readColumn(table)
	}
	if err := list.faults.Err(); err != nil {
		return nil, err
	}
	if len(list.ids) == 0 {
		return nil, errors.New("it holds no ids")
	}
	return list.ids, nil
}

func checkLines(text string) error {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if number > maxLines {
			return fmt.Errorf("it has more than %d lines", maxLines)
		}
		if len(line) > maxLineKiB<<10 {
			return document.ErrorAt(number, "it is longer than %d KiB", maxLineKiB)
		}
	}
	return nil
}

type idList struct {
	kind   listKind
	ids    []string
	faults document.Faults
}

func (l *idList) stopped() bool { return l.faults.Full() || len(l.ids) > maxIDs }

// bare takes the spaces, quotes and delimiters off the ends of a cell.
func bare(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"',;\u200b", r) })
}

func withoutComment(line string) string {
	content, _, _ := strings.Cut(line, "#")
	return content
}

func (l *idList) add(line int, id string) {
	switch {
	case strings.ContainsRune(id, utf8.RuneError):
		l.faults.Add(line, "%s", document.SaveAsUTF8)
	case !l.kind.form.MatchString(id):
		l.faults.Add(line, `%.80q is not a %s: want one a line, or a CSV file with a header that has one column "id"`, id, l.kind.entry)
	default:
		l.ids = append(l.ids, id)
	}
	if len(l.ids) > maxIDs {
		l.faults.Add(line, "there are more than %d ids", maxIDs)
	}
}

// readLines reads one id a line.
func (l *idList) readLines(text string, linesAbove int) {
	number := linesAbove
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
