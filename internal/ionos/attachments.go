package ionos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Reference is an item of which only the id is needed.
type Reference struct{ ID string }

// ItemID returns the id.
func (r Reference) ItemID() string { return r.ID }

// CheckReply refuses an id that could not be used in a path.
func (r Reference) CheckReply() error { return rest.CheckID("id", r.ID) }

// IDs returns the sorted ids in a collection. It returns nil, and never an empty
// list, if the reply does not show them all.
func IDs(c *Collection[Reference]) []string {
	if !c.Complete() {
		return nil
	}
	ids := make([]string, len(c.Items))
	for i, item := range c.Items {
		ids[i] = item.ID
	}
	slices.Sort(ids)
	return ids
}

// HasID reports whether ids has id, in any letter case.
func HasID(ids []string, id string) bool {
	return slices.ContainsFunc(ids, func(other string) bool { return strings.EqualFold(other, id) })
}

// A member is a NIC or a server, to which security groups are attached. Its path is
// datacenters/{id}/servers/{id}, with nics/{id} after it for a NIC.
const serverPathLength = 4

// GroupMembers are the members of one group, as the group shows them. A list is nil if it is not shown.
type GroupMembers struct {
	GroupID           string
	NICIDs, ServerIDs []string
}

// has reports whether the group is attached to the member itself, and whether that is
// known. The vendor does not say if a group lists the NICs that inherit it from their server.
func (g GroupMembers) has(member Path) (attached, known bool) {
	onServer := HasID(g.ServerIDs, member[serverPathLength-1])
	if len(member) == serverPathLength {
		return onServer, g.ServerIDs != nil
	}
	onNIC := HasID(g.NICIDs, member.ID())
	mayBeInherited := onNIC && onServer
	return onNIC, g.NICIDs != nil && !mayBeInherited
}

// GroupsOf works out a member's groups from the other end, for a member whose own reply does not show them.
func GroupsOf(member Path, groups []GroupMembers) ([]string, error) {
	ids := []string{}
	for _, group := range groups {
		attached, known := group.has(member)
		if !attached && !known {
			return nil, resilient.Permanent(fmt.Errorf("%w: neither %s nor group %s shows whether the two are attached", resilient.ErrBadReply, member, group.GroupID))
		}
		if attached {
			ids = append(ids, group.GroupID)
		}
	}
	slices.Sort(ids)
	return ids, nil
}

type memberReply struct {
	Envelope[struct{}]
	Entities struct{ SecurityGroups *Collection[Reference] }
}

type groupMembersReply struct {
	Envelope[struct{}]
	Entities struct{ NICs, Servers *Collection[Reference] }
}

func (c *Client) listGroupMembers(ctx context.Context, member Path) ([]GroupMembers, error) {
	var groups []GroupMembers
	for reply, err := range All[groupMembersReply](ctx, c, Listing{Path: member[:2].Child("securitygroups"), Query: Depth(2)}) {
		if err != nil {
			return nil, resilient.HideNotFound(err)
		}
		groups = append(groups, GroupMembers{reply.ID, IDs(reply.Entities.NICs), IDs(reply.Entities.Servers)})
	}
	return groups, nil
}

// attached is the set of groups of one member. It has a route of its own for writing, but none for reading.
type attached struct {
	state string
	ids   []string
}

func attachedPath(member Path) Path { return member.Child("securitygroups") }

func summaryOfIDs(ids []string) string {
	lower := make([]string, len(ids))
	for i, id := range ids {
		lower[i] = strings.ToLower(id)
	}
	slices.Sort(lower)
	return strings.Join(lower, " ")
}

func (c *Client) attachedKind() Kind[attached] {
	return Kind[attached]{
		Client: c, Type: "collection",
		Read:    c.readAttached,
		State:   func(a *attached) string { return a.state },
		Summary: func(a *attached) string { return summaryOfIDs(a.ids) },
	}
}

func (c *Client) readAttached(ctx context.Context, path Path) (*attached, error) {
	member := path.Parent()
	reply, _, err := Get[memberReply](ctx, c, member, Depth(1))
	if err != nil {
		return nil, err
	}
	a := &attached{state: reply.Metadata.State, ids: IDs(reply.Entities.SecurityGroups)}
	if a.ids != nil {
		return a, nil
	}
	groups, err := c.listGroupMembers(ctx, member)
	if err != nil {
		return nil, err
	}
	a.ids, err = GroupsOf(member, groups)
	return a, err
}

// GroupsAreStale reports whether these groups of a member may be older than this client's last change to them.
func (c *Client) GroupsAreStale(member Path, ids []string) bool {
	return ids != nil && c.attachedKind().history(attachedPath(member)).IsStale(&attached{ids: ids})
}

// AttachedGroups returns the ids of a member's groups, once no write to it is
// pending, and the member and the groups themselves agree on them.
func (c *Client) AttachedGroups(ctx context.Context, member Path) ([]string, error) {
	return c.attachedGroupsAfter(ctx, member, nil)
}

// attachedGroupsAfter is AttachedGroups, but also waits until reads show the last of these edits.
func (c *Client) attachedGroupsAfter(ctx context.Context, member Path, edits Edits) ([]string, error) {
	var reason string
	caughtUpAt := time.Now().Add(c.api.Poll.Staleness())
	if len(edits) > 0 {
		defer resilient.Announce(ctx, resilient.Notice{For: resilient.ForReads, Until: caughtUpAt})()
	}
	read := func(ctx context.Context) ([]string, error) {
		memberIsNew := resilient.History[struct{}]{Memory: c.api.Memory, Key: member.key()}.IsStaleNotFound()
		current, err := c.attachedKind().ReadConsistent(ctx, attachedPath(member))
		if memberIsNew && errors.Is(err, resilient.ErrNotFound) {
			reason = "stale reads: it does not exist yet"
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		if time.Now().After(caughtUpAt) {
			edits = nil // A change that the log does not show has followed them.
		}
		reason, err = c.whyGroupsUnsettled(ctx, member, current, edits)
		return current.ids, err
	}
	ids, err := resilient.Poll(ctx, c.SingleRead(), read, func(_ []string, err error) (bool, error) { return reason == "", err })
	if err != nil {
		return nil, rest.DescribeTimeout(err, "an up-to-date list of attached groups", reason)
	}
	return ids, nil
}

// whyGroupsUnsettled says why a member's groups cannot be relied on yet. A cache that
// ignores the query can hold the member, and a write that started from it would drop a group.
func (c *Client) whyGroupsUnsettled(ctx context.Context, member Path, current *attached, edits Edits) (string, error) {
	if current.state == StateBusy {
		return "a write is pending", c.WaitPending(ctx, member)
	}
	list := func(ctx context.Context) ([]GroupMembers, error) { return c.listGroupMembers(ctx, member) }
	groups, err := resilient.ReadConsistent(ctx, c.SingleRead(), list, nil)
	if err != nil {
		return "", resilient.HideNotFound(err)
	}
	for _, group := range groups {
		isAttached, known := group.has(member)
		if known && isAttached != HasID(current.ids, group.GroupID) {
			rest.NoteStale(ctx)
			return "stale reads: group " + group.GroupID + " disagrees on whether it is attached", nil
		}
	}
	reason := whyBehindLog(current.ids, edits, groups)
	if reason != "" {
		rest.NoteStale(ctx)
	}
	return reason, nil
}
