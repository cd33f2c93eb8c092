package input_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/steady-sdk/steady/cmd/steady/internal/input"
)

// saved is text as various editors write it.
func saved(t *testing.T, text string) (files []string) {
	for _, e := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		file, err := e.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		require.NoError(t, err)
		files = append(files, file)
	}
	return append(files, text)
}

func TestIDsReadTheSameHoweverSaved(t *testing.T) {
	for _, file := range append(saved(t, "# für später\n\nDevice ID\n a-1 \n\"b-2\",\n\t\nc-3 # last"),
		"# f\xfcr\na-1\nb-2\nc-3\n",
		"# rack,hostname\na-1\n#x-9\nb-2\nc-3\n",
		"sep=;\n;;\nnote;ID\n\"rack #1;\nleft\";a-1\n;\n# the rest is new\n;b-2\nweb; \"c-3\"",
		"Servers\nto convert;;\n\nid;note\na-1;\nb-2;\nid;note\nc-3;x\n",
		"Servers,\nid,note\na-1,\nb-2,caf\xe9\nc-3,\n",
		"Servers to convert\nid\na-1 # the \"old\" one, rack 2\nb-2\nc-3\n",
		"#,Hostname\n1,a-1\n2,b-2\n3,c-3",
		"name\tnote\tdevice_id\nweb\t\ta-1\ndb\tx\tb-2\n\t\tc-3\n",
	) {
		ids, err := input.IDs(strings.NewReader(file))
		require.NoError(t, err, "%q", file)
		assert.Equal(t, []string{"a-1", "b-2", "c-3"}, ids)
	}
}

func TestARowThatNamesADeviceIsNeverSkipped(t *testing.T) {
	for _, first := range []string{"Total Care Ltd", "Total", "Sum", "count:", "#4711", "#", "sep=", ""} {
		ids, err := input.IDs(strings.NewReader("customer,hostname\n" + first + ",web-1\nAcme,web-2\n"))
		require.NoError(t, err, first)
		assert.Equal(t, []string{"web-1", "web-2"}, ids, first)
	}
	for file, want := range map[string]string{
		"note,hostname\n# gone,web-1\nkept,web-2\n": "line 2: it looks like a comment",
		"hostname,note\n#web-1,gone\nweb-2,kept\n":  `line 2: "#web-1" is not`,
		"4711,web-1\nticket,hostname\n4712,web-2\n": "line 1: it could be a row",
		"rack,hostname\n1,web-1\nTotal,\n":          "line 3: it has no id in column 2",
	} {
		_, err := input.IDs(strings.NewReader(file))
		assert.ErrorContains(t, err, want)
	}
}

func BenchmarkRefusalOfIDs(b *testing.B) {
	for name, text := range map[string]string{"ids": strings.Repeat("web-001\n", 1<<20), "blank lines": strings.Repeat("\n", 8<<20), "cells": "id,note\n" + strings.Repeat(",", 8<<20-8)} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := input.IDs(strings.NewReader(text))
				require.Error(b, err)
			}
		})
	}
}

func TestBadIDs(t *testing.T) {
	for file, want := range map[string]string{
		"# none\nid\n":           "no ids",
		"a-1\r\n\r\nb-2 web":     `line 3: "b-2 web" is not`,
		"id,uuid\na-1,b-2":       "line 1",
		"\nname,id\nweb,a-1\ndb": "line 4: it has no id",
		"name,id\nweb,":          "line 2: it has no id in column 2",
		"00000000-0000-4000-8000-00000000a001\nname,id\nweb,a-1": "line 2",
		"a 1\nb-2\nc 3":                         "\nline 3: ",
		"a-1,b-2":                               "line 1",
		"a-1\n../projects":                      "line 2",
		"a-1\nPK\x03\x04\x00":                   "line 2: it holds a NUL",
		strings.Repeat("\n", 1_100_001):         "more than 1100000 lines",
		"a-1\n" + strings.Repeat(",", 64<<10+1): "line 2: it is longer than 64 KiB",
		"a-1\ncaf\xe9":                          "line 2: it is not UTF-8",
		strings.Repeat("a\n", 100_001):          "line 100001: there are more than 100000",
		strings.Repeat(" ", 8<<20+1):            "larger than 8 MiB",
	} {
		_, err := input.IDs(strings.NewReader(file))
		assert.ErrorContains(t, err, want)
	}
}

func TestIDFiles(t *testing.T) {
	const web = "00000000-0000-4000-8000-00000000a00"
	for name, want := range map[string][]string{
		"released/ids.txt":            {web + "1", web + "2", web + "3"},
		"everyday/ids-with-title.csv": {web + "1", web + "2"},
	} {
		text, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		ids, err := input.IDs(bytes.NewReader(text))
		require.NoError(t, err, name)
		assert.ElementsMatch(t, want, ids, name)
	}
}
