package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/steady-sdk/steady/internal/document"
)

const maxFixtureMiB = 64

// Exchange is one request of a fixture and its reply. A body that is not JSON is left out.
type Exchange struct {
	Request struct {
		Method string
		URL    string
		Query  url.Values
		JSON   any
	}
	Response struct {
		Status int
		Header http.Header
		JSON   any
	}
}

// ReadFixture reads a file that steadytest.Fixture wrote.
func ReadFixture(r io.Reader) ([]Exchange, error) {
	text, err := document.ReadUTF8(r, maxFixtureMiB)
	if err != nil {
		return nil, err
	}
	var file struct{ Exchanges []Exchange }
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&file)
	if err != nil {
		return nil, fmt.Errorf("it is not a fixture that steadytest.Fixture wrote: %w", err)
	}
	if strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		return nil, document.ErrorAt(document.LineOf(text, int(decoder.InputOffset())), "more text follows the fixture")
	}
	if len(file.Exchanges) == 0 {
		return nil, errors.New("it has no exchanges: record a fixture with steadytest.Fixture")
	}
	return file.Exchanges, nil
}
