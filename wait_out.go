package steady

import (
	"context"
	"time"
)

// waitOut lets a stated bound pass. If ctx ends first, the next request reports that.
func waitOut(ctx context.Context, d time.Duration) {
	if d > 0 {
		timed, cancel := context.WithTimeout(ctx, d)
		defer cancel()
		<-timed.Done()
	}
}
