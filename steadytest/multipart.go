package steadytest

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"strings"
)

// part is one part of a multipart body. The boundary between parts is random, so it is not kept.
type part struct {
	Name   string      `json:"name,omitempty"` // It is the name of the form's field.
	Header http.Header `json:"header,omitempty"`
	payload
}

// readParts returns nil unless raw is a well-formed multipart body. layer is the number of such bodies around it.
func readParts(raw []byte, header http.Header, layer int) []part {
	mediaType, params, err := mime.ParseMediaType(header.Get("Content-Type"))
	if err != nil || !strings.HasPrefix(mediaType, "multipart/") || layer >= maxLayers {
		return nil
	}
	parts := []part{}
	reader := multipart.NewReader(bytes.NewReader(raw), params["boundary"])
	for {
		next, err := reader.NextPart()
		// The reader wraps io.EOF for a body that is cut short, and returns it bare at the proper end.
		if errors.Is(err, io.EOF) && errors.Unwrap(err) == nil {
			return parts
		}
		if err != nil {
			return nil
		}
		content, err := io.ReadAll(next)
		if err != nil {
			return nil
		}
		parts = append(parts, newPart(next, content, layer+1))
	}
}

func newPart(from *multipart.Part, content []byte, layer int) part {
	p := part{Name: from.FormName(), Header: http.Header(from.Header)}
	p.Header.Del("Content-Length") // It would change with the length of a secret.
	p.Parts = readParts(content, p.Header, layer)
	if p.Parts != nil {
		dropBoundary(p.Header)
		return p
	}
	// A part is often a file, whose bytes must stay as they are. JSON in it is scrubbed as JSON in a string is.
	p.payload = unparsed(content)
	return p
}

func dropBoundary(header http.Header) { setBoundary(header, "") }

func setBoundary(header http.Header, boundary string) {
	mediaType, params, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if params == nil {
		params = map[string]string{}
	}
	delete(params, "boundary")
	if boundary != "" {
		params["boundary"] = boundary
	}
	header.Set("Content-Type", mime.FormatMediaType(cmp.Or(mediaType, "multipart/mixed"), params))
}

// writeParts joins the parts with a new boundary, which it puts into header.
func writeParts(parts []part, header http.Header) ([]byte, error) {
	var body bytes.Buffer
	writer := multipart.NewWriter(&body)
	setBoundary(header, writer.Boundary())
	for _, p := range parts {
		partHeader := http.Header{}
		maps.Copy(partHeader, p.Header)
		content, err := p.encode(partHeader)
		if err != nil {
			return nil, err
		}
		into, err := writer.CreatePart(textproto.MIMEHeader(partHeader))
		if err != nil {
			return nil, err
		}
		_, _ = into.Write(content) // A write to a buffer cannot fail.
	}
	err := writer.Close()
	return body.Bytes(), err
}
