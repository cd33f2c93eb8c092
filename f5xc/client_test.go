package f5xc_test

import (
	"crypto/tls"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/resilient"
)

func TestTLSSettingsThatCannotBeAppliedAreRefused(t *testing.T) {
	_, err := f5xc.NewClient("https://127.0.0.1/api/config", &http.Client{}, f5xc.WithTLS(&tls.Config{}))
	require.ErrorIs(t, err, resilient.ErrInvalid)
	_, err = f5xc.NewClient("http://127.0.0.1/api/config", nil, f5xc.WithTLS(&tls.Config{}))
	require.ErrorIs(t, err, resilient.ErrInvalid)
}
