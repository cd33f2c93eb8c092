// Package approval holds the one rule for a plan that someone has approved: it may shrink, and never grow.
//
// A workflow plans again before it writes, since the approval may have taken long. It breaks both plans
// into effects, which are the smallest things that a plan does, so that reaching the same end by other calls
// is no growth. Two effects have the same text only if they do the same.
package approval

import (
	"fmt"

	"github.com/steady-sdk/steady/resilient"
)

// Check returns an error that matches [resilient.ErrConflict] if the current plan has an effect
// that the approved one lacks, or has it more often.
func Check(approved, current []string) error {
	allowed := make(map[string]int, len(approved))
	for _, effect := range approved {
		allowed[effect]++
	}
	for _, effect := range current {
		if allowed[effect] == 0 {
			return fmt.Errorf("%w: it has changed since the plan was approved, and would now also need this: %s", resilient.ErrConflict, effect)
		}
		allowed[effect]--
	}
	return nil
}
