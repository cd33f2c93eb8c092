package gce

import (
	"context"
	"fmt"
	"slices"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// peerChange is the goal of one call.
type peerChange struct {
	name                 string
	want                 *Peer // It is nil for a delete.
	mayCreate, mayUpdate bool
}

// newKey returns the value of the MD5 key that the call sets, or "".
func (c *peerChange) newKey() string {
	if c.want == nil {
		return ""
	}
	return c.want.MD5AuthenticationKey
}

// plan returns the PATCH body that reaches the goal from r, or nil if r is there.
func (c *peerChange) plan(ctx context.Context, r *routerState) (map[string]any, error) {
	have, raw := r.peer(c.name)
	managed := have != nil && have.ManagementType == ManagedByAttachment
	switch {
	case have == nil && !c.mayCreate:
		return nil, fmt.Errorf("peer %s: %w", c.name, resilient.ErrNotFound)
	case c.want == nil && managed:
		return nil, fmt.Errorf("peer %s is %w, so it cannot be deleted", c.name, ErrManaged)
	case c.want == nil:
		return c.patch(r, nil), nil
	case have != nil && !c.mayUpdate && !managed:
		return nil, fmt.Errorf("peer %s: %w", c.name, ErrExists)
	}
	plan, err := PeerRules().Diff(ctx, c.want, raw)
	switch {
	case err != nil:
		return nil, err
	case plan.Action == drift.None && c.newKey() == "":
		return nil, nil
	case have != nil && plan.Action == drift.Replace:
		return nil, fmt.Errorf("peer %s %w: %v", c.name, ErrNeedsReplace, plan)
	}
	if err := c.checkKeyName(r); err != nil {
		return nil, err
	}
	return c.patch(r, plan.Merged), nil
}

// checkKeyName applies the API's rule that each key belongs to exactly one peer.
func (c *peerChange) checkKeyName(r *routerState) error {
	name := c.want.MD5AuthenticationKeyName
	if name == "" {
		return nil
	}
	user := r.keyUser(name)
	if user != "" && user != c.name {
		return rest.Invalid("md5AuthenticationKeyName", "key %q belongs to peer %q, and peers cannot share a key", name, user)
	}
	if user == "" && c.newKey() == "" && !r.hasKey(name) {
		return rest.Invalid("md5AuthenticationKeyName", "the router has no key %.80q, so give the key's value too", name)
	}
	return nil
}

// patch returns the body that puts peer in the place of the old one. A nil peer removes it.
func (c *peerChange) patch(r *routerState, peer any) map[string]any {
	body := map[string]any{"bgpPeers": r.peersWith(c.name, peer)}

	_, old := r.peer(c.name)
	oldName, _ := field(old, "md5AuthenticationKeyName").(string)
	newName, _ := field(peer, "md5AuthenticationKeyName").(string)
	dropsKey := oldName != newName && r.hasKey(oldName)
	if !dropsKey && c.newKey() == "" {
		return body
	}
	// The other keys go back without values, which keeps them as they are.
	keys := slices.DeleteFunc(append([]any{}, r.keys()...), func(key any) bool {
		name := field(key, "name")
		return name == oldName || (name == newName && c.newKey() != "")
	})
	if c.newKey() != "" {
		keys = append(keys, map[string]any{"name": newName, "key": c.newKey()})
	}
	body["md5AuthenticationKeys"] = keys
	return body
}

// isReached reports whether r shows the goal. It cannot tell of a key's value.
func (c *peerChange) isReached(ctx context.Context, r *routerState) bool {
	have, raw := r.peer(c.name)
	if c.want == nil || have == nil {
		return c.want == nil && have == nil
	}
	plan, err := PeerRules().Diff(ctx, c.want, raw)
	return err == nil && plan.Action == drift.None
}
