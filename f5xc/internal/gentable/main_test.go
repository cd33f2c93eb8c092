package main

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func read(t *testing.T, file string) []byte {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	return text
}

func TestTableMatchesTheVendorsSchema(t *testing.T) {
	want, err := generate("../../../../shared/apis")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("F5's OpenAPI documents are not in ../shared/apis, and are no part of the project")
	}
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, read(t, "../../schema_table.json")), "the table is out of date: run go generate ./f5xc")
}

func TestSimulatorHasTheSameTable(t *testing.T) {
	same := bytes.Equal(read(t, "../../schema_table.json"), read(t, "../../../sim/f5xc_schema.json"))
	require.True(t, same, "the copies differ: run go generate ./f5xc")
}
