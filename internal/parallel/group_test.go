package parallel

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestForEachKeepsItsLimitAndReturnsTheLowestError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		err := ForEach(6, 3, func(i int) error {
			time.Sleep(time.Second)
			if i < 2 {
				return nil
			}
			return fmt.Errorf("job %d", i)
		})
		assert.EqualError(t, err, "job 2")
		assert.Equal(t, 2*time.Second, time.Since(start))
	})
}

func TestAPanicStartsNoMoreWorkAndReachesTheCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		assert.PanicsWithValue(t, "boom", func() {
			_ = ForEach(10, 2, func(i int) error {
				if i == 1 {
					panic("boom")
				}
				time.Sleep(time.Second)
				return nil
			})
		})
		assert.Equal(t, time.Second, time.Since(start), "only the job under way is finished")
	})
}
