package metal

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPortIsLockedWithItsDeviceOnceThatIsKnown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClient(t)
		c.NotePorts("device", []string{"known"})
		unlockDevice, err := c.LockDevice(t.Context(), "device")
		require.NoError(t, err)
		defer unlockDevice()

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		unlockPort, err := c.LockPort(ctx, "other")
		require.NoError(t, err)
		unlockPort()
		_, err = c.LockPort(ctx, "known")
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}
