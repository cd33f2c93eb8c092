package steady_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
)

func TestSecretsNeitherPrintNorEncode(t *testing.T) {
	d := steady.Device{RootPassword: "hunter2", UserData: "password: hunter2"}
	encoded, err := json.Marshal(d)
	require.NoError(t, err)
	var logged strings.Builder
	slog.New(slog.NewTextHandler(&logged, nil)).Info("read", "password", d.RootPassword)
	for _, text := range []string{string(encoded), fmt.Sprintf("%+v %#v %q", d, d, d.UserData), logged.String()} {
		assert.NotContains(t, text, "hunter2")
		assert.Contains(t, text, "[redacted]")
	}
}
