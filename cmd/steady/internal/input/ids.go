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
)

var (
	idForm   = regexp.MustCompile(`^[[:alnum:]][\w.-]{0,127}$`)
	idHeader = regexp.MustCompile(`(?i)^(device[ _-]?)?(uu)?ids?$`)
	// preamble is what can come before a header: blank rows, comments and Excel's sep= line.
	preamble = regexp.MustCompile(`^(?:(?:[ \t,;]*(?:#.*)?|sep=.)\n)*`)
)

// IDs reads device ids: one a line, or the column of a CSV or TSV file whose
// header is "id". Blank lines, # comments and quotes are skipped.
func IDs(r io.Reader) ([]string, error) {
	text, err := readText(r, maxIDsMiB)
	if err != nil {
		return nil, err
	}
	// The preamble is blanked, not cut, so that lines keep their numbers.
	skipped := preamble.FindString(text)
	text = strings.Repeat("\n", strings.Count(skipped, "\n")) + text[len(skipped):]

	var ids idList
	if table, column := idTable(text); table != nil {
		err = ids.readColumn(table, column)
	} else {
		err = ids.readLines(text)
	}
	if err != nil {
		return nil, err
	} else if len(ids) == 0 {
		return nil, errors.New("it holds no ids")
	}
	return ids, nil
}

type idList []string

func bare(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"',;\u200b", r) })
}

func (l *idList) add(line int, id string) error {
	switch {
	case !idForm.MatchString(id):
		return errorAt(line, `%.80q is not a device id: want one id a line, or a CSV file that starts with a header with one column "id"`, id)
	case len(*l) == maxIDs:
		return errorAt(line, "there are more than %d ids", maxIDs)
	}
	*l = append(*l, id)
	return nil
}

func (l *idList) readLines(text string) error {
	number := 0
	for line := range strings.Lines(text) {
		number++
		line, _, _ = strings.Cut(line, "#")
		if id := bare(line); id != "" && (len(*l) > 0 || !idHeader.MatchString(id)) {
			if err := l.add(number, id); err != nil {
				return err
			}
		}
	}
	return nil
}

// idTable returns the rows below a header that has several columns, exactly one of them for ids. Otherwise it is nil.
func idTable(text string) (table *csv.Reader, column int) {
	isID := func(cell string) bool { return idHeader.MatchString(bare(cell)) }
	for _, comma := range ",;\t" {
		table = csv.NewReader(strings.NewReader(text))
		table.Comma, table.Comment, table.FieldsPerRecord, table.TrimLeadingSpace = comma, '#', -1, comma != '\t'
		header, err := table.Read()
		if column = slices.IndexFunc(header, isID); err == nil && len(header) > 1 && column >= 0 && !slices.ContainsFunc(header[column+1:], isID) {
			return table, column
		}
	}
	return nil, 0
}

func (l *idList) readColumn(table *csv.Reader, column int) error {
	for {
		row, err := table.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if bare(strings.Join(row, "")) == "" {
			continue
		}
		line, _ := table.FieldPos(0)
		if column >= len(row) {
			return errorAt(line, "it has no id in column %d", column+1)
		}
		if err := l.add(line, bare(row[column])); err != nil {
			return err
		}
	}
}
