package steadytest

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func load(file string) (fixtureFile, error) {
	raw, err := os.ReadFile(file)
	if err != nil {
		return fixtureFile{}, err
	}
	f, err := parseFixture(raw)
	if err != nil {
		return fixtureFile{}, fmt.Errorf("%s is not a fixture in UTF-8: %w", file, err)
	}
	if f.Exchanges == nil {
		return fixtureFile{}, fmt.Errorf("%s has no list of exchanges", file)
	}
	for i, x := range f.Exchanges {
		answered := x.Response.Status != 0 || x.Response.Error != ""
		if x.Request.Method == "" || x.Request.URL == "" || !answered {
			return fixtureFile{}, fmt.Errorf("exchange %d of %s lacks a method, a url or a status", i+1, file)
		}
	}
	return f, nil
}

func parseFixture(raw []byte) (fixtureFile, error) {
	raw, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), raw)
	if err != nil {
		return fixtureFile{}, err
	}
	var first firstFormat
	err = decodeJSON(raw, &first)
	if err == nil && len(first.Exchanges) > 0 && first.Exchanges[0].Request.Path != "" {
		return first.upgrade(), nil
	}
	var f fixtureFile
	err = decodeJSON(raw, &f)
	return f, err
}

// firstFormat is the file that the first release wrote. It has fixed words in place of placeholders.
type firstFormat struct {
	Exchanges []struct {
		Request struct {
			Method, Path, Query string
			Body                any
		}
		Response struct {
			Status int
			Header map[string]string
			Body   any
		}
	}
}

var firstFormatWord = regexp.MustCompile(`SCRUBBED|RANDOM|steady/VERSION|http://sim\.invalid`)

func (f firstFormat) upgrade() fixtureFile {
	placeholders := map[string]string{
		"SCRUBBED": hiddenSecret, "RANDOM": "__RANDOM__", "steady/VERSION": "steady/__RANDOM__", "http://sim.invalid": "__ORIGIN__",
	}
	inRequest := rewriter{text: func(_ field, text string) string {
		return firstFormatWord.ReplaceAllStringFunc(text, func(word string) string { return placeholders[word] })
	}}
	// Its replies were played with the fixed words left in.
	inReply := rewriter{text: func(_ field, text string) string {
		return strings.ReplaceAll(text, "http://sim.invalid", "__ORIGIN__")
	}}
	var file fixtureFile
	for _, old := range f.Exchanges {
		// Its query is not escaped.
		query := url.Values{}
		for pair := range strings.FieldsFuncSeq(old.Request.Query, func(r rune) bool { return r == '&' }) {
			name, value, _ := strings.Cut(pair, "=")
			query.Add(name, value)
		}
		header := http.Header{}
		for name, value := range old.Response.Header {
			header.Set(name, value)
		}
		sent := request{Method: old.Request.Method, URL: "http://sim.invalid" + old.Request.Path, Query: query, payload: payload{JSON: old.Request.Body}}
		reply := response{Status: old.Response.Status, Header: header, payload: payload{JSON: old.Response.Body}}
		file.Exchanges = append(file.Exchanges, exchange{inRequest.request(sent), inReply.response(reply)})
	}
	return file
}
