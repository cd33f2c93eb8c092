package ionos

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/steady-sdk/steady/resilient"
)

// recentWrite is for how long a logged write can be ahead of reads. It allows for a queue, and for clocks that differ.
const recentWrite = 10 * time.Minute

// groupSet is the body of a PUT, which replaces all of a member's groups.
type groupSet struct {
	IDs []string `json:"ids"`
}

// groups returns the set that a logged PUT wrote, or nil if the log does not show it.
func (e Edit) groups() []string {
	var body groupSet
	if json.Unmarshal([]byte(e.Body), &body) != nil {
		return nil
	}
	return body.IDs
}

// whyBehindLog says how a member's groups are older than the last edit. Deleting a group also detaches it.
func whyBehindLog(current []string, edits Edits, existing []GroupMembers) string {
	if len(edits) == 0 {
		return ""
	}
	last := edits[len(edits)-1]
	written := last.groups()
	if written == nil || time.Since(last.AcceptedAt) > recentWrite {
		return ""
	}
	isDeleted := func(id string) bool {
		isListed := slices.ContainsFunc(existing, func(g GroupMembers) bool { return strings.EqualFold(g.GroupID, id) })
		return !isListed && !HasID(current, id)
	}
	if summaryOfIDs(slices.DeleteFunc(written, isDeleted)) == summaryOfIDs(current) {
		return ""
	}
	return "stale reads: they do not show request " + last.RequestID
}

// groupChange is the goal of one call.
type groupChange struct{ attach, detach []string }

func (g groupChange) applyTo(ids []string) []string {
	wanted := slices.DeleteFunc(append([]string{}, ids...), func(id string) bool { return HasID(g.detach, id) })
	for _, id := range g.attach {
		if !HasID(wanted, id) {
			wanted = append(wanted, strings.ToLower(id))
		}
	}
	return wanted
}

// GroupsAtRest is [Client.AttachedGroups] for a set that a write is about to be planned from. It first waits for
// the writes that are in doubt or queued, which that write would undo. It also returns the edits that led to the set.
func (c *Client) GroupsAtRest(ctx context.Context, member Path) ([]string, Edits, error) {
	if err := c.attachedKind().AwaitDoubt(ctx, attachedPath(member)); err != nil {
		return nil, nil, err
	}
	known, err := c.EditsAtRest(ctx, attachedPath(member))
	if err != nil {
		return nil, nil, err
	}
	ids, err := c.attachedGroupsAfter(ctx, member, known)
	return ids, known, err
}

// ChangeGroups attaches and detaches groups, and keeps the member's others. It returns all that
// are attached afterwards. The caller holds the member's lock.
//
// If another process wrote between the read and the write, its set is in the request log. The change
// is then made again on top of that set. If that happens twice, the error matches ErrConflict.
func (c *Client) ChangeGroups(ctx context.Context, member Path, attach, detach []string) ([]string, error) {
	ctx, lag := c.api.WatchLag(ctx)
	current, known, err := c.GroupsAtRest(ctx, member)
	if err != nil {
		return nil, err
	}
	change := groupChange{attach, detach}
	wanted := change.applyTo(current)
	if summaryOfIDs(wanted) == summaryOfIDs(current) {
		return current, lag.Outlast(ctx, c.putGroups(member, wanted).shows)
	}
	for isRepair := false; ; isRepair = true {
		w := c.putGroups(member, wanted)
		written, overwritten, err := w.RunAfter(ctx, known)
		if err != nil {
			return nil, err
		}
		if len(overwritten) == 0 {
			return written.ids, nil
		}
		rival := overwritten[len(overwritten)-1]
		repaired := change.applyTo(rival.groups())
		if rival.groups() != nil && summaryOfIDs(repaired) == summaryOfIDs(wanted) {
			return written.ids, nil
		}
		if rival.groups() == nil || isRepair {
			return nil, fmt.Errorf("%w: request %s changed the groups between this call's read and its write, and has been undone",
				resilient.ErrConflict, rival.RequestID)
		}
		known = slices.Concat(known, overwritten, w.attempts)
		wanted = repaired
	}
}

func (c *Client) putGroups(member Path, ids []string) *Write[attached] {
	difference := func(a *attached) string {
		if summaryOfIDs(a.ids) == summaryOfIDs(ids) {
			return ""
		}
		return fmt.Sprint("the groups ", a.ids)
	}
	return c.attachedKind().Update(http.MethodPut, attachedPath(member), groupSet{IDs: ids}, difference)
}
