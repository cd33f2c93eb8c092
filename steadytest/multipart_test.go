package steadytest

import (
	"bytes"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// upload sends the files in the map's random order, and returns those of a multipart reply.
func upload(t *testing.T, hc *http.Client, boundary string, files map[string]string) map[string]string {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	if boundary != "" {
		require.NoError(t, form.SetBoundary(boundary))
	}
	for name, content := range files {
		w, err := form.CreateFormFile(name, name+".dat")
		require.NoError(t, err)
		_, _ = io.WriteString(w, content)
	}
	require.NoError(t, form.Close())
	resp, err := hc.Post("https://api.example/uploads", form.FormDataContentType(), &body)
	require.NoError(t, err)
	defer func() { _ = resp.Body.Close() }()

	_, params, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	reader := multipart.NewReader(resp.Body, params["boundary"])
	got := map[string]string{}
	for {
		part, err := reader.NextPart()
		if err != nil {
			return got
		}
		content, _ := io.ReadAll(part)
		got[part.FormName()] = string(content)
	}
}

func echoWithType(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", r.Header.Get("Content-Type"))
	_, _ = io.Copy(w, r.Body)
}

func TestFixtureReplaysMultipart(t *testing.T) {
	files := func(secret string) map[string]string {
		return map[string]string{
			"name": "web", "empty": "", "image": "\xff\x00\r\n--", "password": secret + "1",
			"config": `{"z": 1, "token": "` + secret + `2"}`, "private_key": "\xff" + secret + "3",
		}
	}
	file := filepath.Join(t.TempDir(), "fixture.json")
	var recording fakeT
	upload(t, record(&recording, file, inMemory(echoWithType), newConfig(nil)), "", files(madeUp))
	require.Empty(t, recording.end())
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.NotRegexp(t, madeUp+"|boundary", string(text))

	for range 20 {
		assert.Equal(t, files(dummy), upload(t, replay(t, file, newConfig(nil)), "", files(dummy)))
	}
	for want, change := range map[string]map[string]string{
		"- part[name].text: web\n+ part[name].text: db": {"name": "db"},
		"+ part[image].body: 1 bytes":                   {"image": "\xfe"},
		"+ part[extra]\n":                               {"extra": ""},
	} {
		changed := files(dummy)
		maps.Copy(changed, change)
		var ft fakeT
		upload(t, replay(&ft, file, newConfig(nil)), "", changed)
		assert.Contains(t, ft.end(), want)
	}
}

func TestBrokenMultipartStaysWhole(t *testing.T) {
	header := http.Header{"Content-Type": {"multipart/mixed; boundary=b"}}
	for _, body := range []string{"", "text", "--b\r\n\r\ncut short", "--b\r\n\r\none\r\n--b\r\nno header"} {
		assert.Equal(t, payload{Text: body}, newPayload([]byte(body), header))
	}
}
