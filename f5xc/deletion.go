package f5xc

import (
	"context"
	"errors"
	"fmt"

	"github.com/steady-sdk/steady/resilient"
)

// IsBeingDeleted reports whether the server has accepted a delete of the object, and
// is still cleaning up. The object can be read until then, but nothing can bring it back.
func (o *Object) IsBeingDeleted() bool { return o != nil && o.SystemMetadata.DeletionTimestamp != "" }

// errBeingDeleted is the error of an update that the pending deletion would undo.
func (e endpoint) errBeingDeleted() error {
	return fmt.Errorf("%s: %w: it is being deleted", e.key(), resilient.ErrConflict)
}

// awaitDeletion waits until an object that is being deleted has given up its name.
func (e endpoint) awaitDeletion(ctx context.Context, old *Object) error {
	_, err := resilient.Poll(ctx, e.api.Poll, e.read, func(got *Object, err error) (bool, error) {
		switch {
		case errors.Is(err, resilient.ErrNotFound):
			return true, nil
		case resilient.IsPermanent(err):
			return false, err
		}
		// A read without the mark may be from before the delete. Only another uid shows a new object.
		return err == nil && got.SystemMetadata.UID != old.SystemMetadata.UID, nil
	})
	if err != nil {
		return fmt.Errorf("%s is being deleted, and has not gone yet: %w", e.key(), resilient.HideNotFound(err))
	}
	return nil
}
