package input

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode"
)

const (
	maxIDsMiB = 8
	maxIDs    = 100_000
)

var (
	idForm   = regexp.MustCompile(`^[[:alnum:]][\w.-]{0,127}$`)
	idHeader = regexp.MustCompile(`(?i)^((device[ _-]?)?(uu)?ids?|devices?)$`)
)

// IDs reads one device id a line. Blank lines, # comments, a header such as
// "id", and the quotes and empty cells that a spreadsheet adds are skipped.
func IDs(r io.Reader) ([]string, error) {
	text, err := readText(r, maxIDsMiB)
	if err != nil {
		return nil, err
	}
	var ids []string
	number := 0
	for line := range strings.Lines(text) {
		number++
		line, _, _ = strings.Cut(line, "#")
		id := strings.TrimFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"',;\u200b", r) })
		switch {
		case id == "", len(ids) == 0 && idHeader.MatchString(id):
		case !idForm.MatchString(id):
			return nil, errorAt(number, "%.80q is not a device id: want one id a line, and # before a comment", id)
		case len(ids) == maxIDs:
			return nil, errorAt(number, "there are more than %d ids", maxIDs)
		default:
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return nil, errors.New("it holds no ids")
	}
	return ids, nil
}
