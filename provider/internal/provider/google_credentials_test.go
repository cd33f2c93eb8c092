package provider

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestGoogleCredentialsAreDecodedOrRefusedWithTheCause(t *testing.T) {
	const key = `{"type": "authorized_user", "client_id": "id", "client_secret": "secret", "refresh_token": "token"}`
	saved := func(content string) string {
		path := filepath.Join(t.TempDir(), "key.json")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(key)
	require.NoError(t, err)
	for _, pathOrJSON := range []string{key, "\ufeff" + key, saved("\ufeff" + key), saved(wide)} {
		credentials, err := readGoogleCredentials(pathOrJSON)
		require.NoError(t, err)
		require.Equal(t, "token", credentials.RefreshToken)
	}
	_, err = readGoogleCredentials(saved(`{"client_id": "caf` + "\xe9" + `"}`))
	require.ErrorContains(t, err, "invalid UTF-8")
}
