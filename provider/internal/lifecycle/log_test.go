package lifecycle

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflogtest"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

func TestALongWaitIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		ctx := LogWaits(tflogtest.RootLogger(t.Context(), &log))
		notice := resilient.Notice{For: resilient.ForWriteInDoubt, Until: time.Now().Add(time.Minute)}
		require.NoError(t, resilient.WaitOut(ctx, notice))
		synctest.Wait()
		require.Contains(t, log.String(), notice.String())
	})
}
