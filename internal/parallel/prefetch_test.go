package parallel

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestPrefetchYieldsInOrderAndEndsAtAnError(t *testing.T) {
	const pages = 7
	lastPage := func(page int) int {
		if page == pages {
			return 0
		}
		return pages
	}
	for failing, want := range map[int]struct {
		pages []int
		took  time.Duration
	}{
		0: {[]int{1, 2, 3, 4, 5, 6, 7}, 3 * time.Second},
		2: {[]int{1, 2}, 2 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			fetch := func(_ context.Context, page int) (int, error) {
				time.Sleep(time.Second)
				if page == failing {
					return page, errors.New("refused")
				}
				return page, nil
			}
			var got []int
			start := time.Now()
			for page, err := range Prefetch(t.Context(), 1, 3, fetch, lastPage) {
				assert.Equal(t, page == failing, err != nil)
				got = append(got, page)
			}
			assert.Equal(t, want.pages, got)
			assert.Equal(t, want.took, time.Since(start), "the first page comes alone, and then three at a time")
		})
	}
}
