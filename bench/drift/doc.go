// Package drift times steady's drift package beside go-cmp, on the same documents:
//
//	go test -C bench ./drift -bench . -benchtime 5x
//
// It uses only released names, so it also runs in a checkout of an earlier release.
package drift
