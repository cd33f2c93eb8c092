package document_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/steady-sdk/steady/internal/document"
)

func encoded(t *testing.T, e encoding.Encoding, text string) *strings.Reader {
	file, err := e.NewEncoder().String(text)
	require.NoError(t, err)
	return strings.NewReader(file)
}

func TestTextReadsTheSameHoweverSaved(t *testing.T) {
	for _, e := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			text, err := document.ReadText(encoded(t, e, "für\u00a0✓"+end+"b"), 1)
			require.NoError(t, err)
			assert.Equal(t, "für ✓\nb", text)
		}
	}
}

func TestAnotherEncodingIsRefusedWithItsCause(t *testing.T) {
	for _, e := range []encoding.Encoding{
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		_, err := document.ReadText(encoded(t, e, "rules: []\n"), 1)
		assert.ErrorContains(t, err, "save the file as UTF-8")
	}
}
