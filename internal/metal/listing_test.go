package metal

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachWindowOverlapsTheOneBeforeAndGoesFurther(t *testing.T) {
	for _, size := range []int{1, 2, 7, MaxPageSize} {
		for w := (Window{Page: 1, PerPage: size}); w.end() < 5000; {
			next := w.overlapping(size)
			require.Less(t, next.end()-next.PerPage, w.end(), "%v leaves a gap after %v", next, w)
			require.Greater(t, next.end(), w.end())
			require.LessOrEqual(t, next.PerPage, MaxPageSize)
			w = next
		}
	}
}
