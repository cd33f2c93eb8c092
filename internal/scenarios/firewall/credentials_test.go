package firewall_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestCredentials(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.sim.IONOS.Configure(sim.IONOSSettings{Contract: 42})
		list := func(opts ...steady.Option) error {
			_, _, err := e.client(t, opts...).List(t.Context(), e.group, nil)
			return err
		}
		contract, noToken := steady.WithIONOSContract(42), steady.WithIONOS(e.sim.IONOS.URL(), "")
		assert.ErrorContains(t, list(), "403")
		assert.NoError(t, list(contract, steady.WithIONOSBasicAuth("ignored", "since there is a token")))
		assert.NoError(t, list(contract, noToken, steady.WithIONOSBasicAuth(sim.IONOSUser, e.sim.Token())))
		assert.ErrorContains(t, list(contract, noToken, steady.WithIONOSBasicAuth(sim.IONOSUser, "wrong")), "401")
		offline := errors.New("offline")
		assert.ErrorIs(t, list(noToken, steady.WithIONOSTokenSource(func(context.Context) (string, error) { return "", offline })), offline)

		for name, value := range map[string]string{
			"IONOS_API_URL": e.sim.URL(), "IONOS_TOKEN": "", "IONOS_USERNAME": sim.IONOSUser, "IONOS_PASSWORD": e.sim.Token(), "IONOS_CONTRACT_NUMBER": "42",
		} {
			t.Setenv(name, value)
		}
		assert.NoError(t, list(steady.WithIONOSFromEnv()))
	})
}

func TestTokenIsRenewedOnceForAllCallers(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.sim.SetLatency(time.Millisecond)
		issued := 0
		client := e.client(t, steady.WithIONOS(e.sim.IONOS.URL(), ""), steady.WithIONOSTokenSource(func(context.Context) (string, error) {
			issued++
			return fmt.Sprint("token-", issued), nil
		}))
		for round := 1; round <= 2; round++ {
			e.sim.IONOS.Configure(sim.IONOSSettings{Token: fmt.Sprint("token-", round)})
			var wg sync.WaitGroup
			for range 16 {
				wg.Go(func() {
					_, _, err := client.List(t.Context(), e.nic, nil)
					assert.NoError(t, err)
				})
			}
			wg.Wait()
			assert.Equal(t, round, issued)
		}
	})
}

func TestFailureMessageIsSafeToShow(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		err := e.answering(t, func(req *http.Request) string {
			return `{"metadata":{"status":"FAILED","message":"\u001b[2J` + req.Header.Get("Authorization") + `"}}`
		}).WaitRequest(t.Context(), "q", nil)
		assert.EqualError(t, err, `request q FAILED: "\x1b[2JBearer [redacted]"`)
	})
}

func TestOptionsAreChecked(t *testing.T) {
	for i, opt := range []steady.Option{
		steady.WithIONOS("", ""), steady.WithIONOS("", "sec\nret"), steady.WithIONOS("ftp://x.invalid", "t"),
		steady.WithIONOSBasicAuth("a:b", "p"), steady.WithIONOSContract(0), steady.WithIONOSTokenSource(nil),
	} {
		_, err := steady.NewClient(opt)
		assert.ErrorIs(t, err, steady.ErrInvalid, i)
	}
	client, err := steady.NewClient()
	require.NoError(t, err)
	onRule, onOwner := everyCall(t.Context(), client.Firewall, steady.SecurityGroupRef{DatacenterID: "d", GroupID: "g"}, "r")
	assertAllFail(t, steady.ErrInvalid, onRule, onOwner)
	assert.ErrorContains(t, onRule["Get"], "WithIONOS")
}
