package rest

import (
	"errors"

	"github.com/steady-sdk/steady/resilient"
)

// DescribeTimeout adds to a wait that ran out of time what it was waiting for
// and, if seen is not empty, what it saw last. Other errors pass through.
func DescribeTimeout(err error, wanted, seen string) error {
	if gaveUp, ok := errors.AsType[*resilient.NotConvergedError](err); ok {
		gaveUp.Wanted = wanted
		if seen != "" {
			gaveUp.LastSeen = seen
		}
		gaveUp.Err = resilient.HideNotFound(gaveUp.Err)
	}
	return err
}

// Status returns the HTTP status in err, or 0.
func Status(err error) int {
	if api, ok := errors.AsType[*resilient.APIError](err); ok {
		return api.StatusCode
	}
	return 0
}

// IsFromGateway reports whether err is an error reply that is not in the API's own shape.
func IsFromGateway(err error) bool {
	api, ok := errors.AsType[*resilient.APIError](err)
	return ok && api.FromGateway
}
