package ionosconfig_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/steady-sdk/steady/internal/ionosconfig"
)

const twoProfiles = `currentProfile: work
profiles:
  - {name: work, credentials: {token: work-secret}}
  - {name: Lab, credentials: {username: me, password: 0123}}
`

func save(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func load(t *testing.T, text, profile string) (ionosconfig.Profile, error) {
	return ionosconfig.Load(save(t, filepath.Join(t.TempDir(), "config"), text), profile)
}

func TestFileIsReadHoweverItWasSaved(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(twoProfiles)
	require.NoError(t, err)
	for _, text := range []string{twoProfiles, "\ufeff" + strings.ReplaceAll(twoProfiles, "\n", "\r\n"), wide} {
		profile, err := load(t, text, " lab")
		require.NoError(t, err)
		assert.Equal(t, "0123", profile.Password)
	}
}

func TestFileIsFoundWhereTheVendorKeepsIt(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	configDir, err := os.UserConfigDir()
	require.NoError(t, err)
	assert.Empty(t, ionosconfig.DefaultPath())
	for _, path := range []string{filepath.Join(configDir, "ionosctl/config.yaml"), filepath.Join(home, ".ionos/config.yaml"), filepath.Join(home, ".ionos/config")} {
		save(t, path, twoProfiles)
		assert.Equal(t, path, ionosconfig.DefaultPath(), "it wins over those before it")
	}
	profile, err := ionosconfig.Load("~/.ionos/config", "")
	require.NoError(t, err)
	assert.Equal(t, "work-secret", profile.Token)
}

func TestErrorsNameTheCauseAndNoSecret(t *testing.T) {
	for _, c := range []struct{ text, profile, want string }{
		{twoProfiles, "typo", `no profile "typo", only ["work" "Lab"]`},
		{strings.Replace(twoProfiles, "currentProfile: work", "", 1), "", "no currentProfile"},
		{"profiles:\n  - credentials: secret\n", "", "line 2 is not YAML"},
		{"# caf\xe9\n" + twoProfiles, "", "save it as UTF-8"},
		{"", "", "no profiles"},
		{strings.Repeat("#", 2<<20), "", "larger than 1 MiB"},
	} {
		_, err := load(t, c.text, c.profile)
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "secret")
	}
}
