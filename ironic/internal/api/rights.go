package api

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Both services hide what a login may not see, and answer as if it were not there.
var (
	errNotOperator = rest.Invalid("credentials", "Neutron hides VLAN numbers and bindings from them (get_network:provider:segmentation_id, "+
		"get_port:binding:host_id, get_port:binding:profile), so no change of a link could be confirmed: log in with the admin role. "+
		"A tenant can still attach and detach tagged VLANs")
	errNoNetworks = rest.Invalid("credentials", "Neutron shows them no network (get_network), as it does to a token of system or domain scope: "+
		"log in with the admin role on the project that owns the node")
	errHiddenLock = rest.Invalid("credentials", "Ironic hides the node's lock from them (baremetal:node:get:reservation), so no result could be "+
		"confirmed: log in with the admin role on the project that owns the node")
)

// Rights returns the error that says what the login cannot see of the node, or nil.
func (s *Snapshot) Rights() error { return s.lack }

// IsTenants reports whether the login sees Neutron as a member of a project does.
func (s *Snapshot) IsTenants() bool { return errors.Is(s.lack, errNotOperator) }

// lackOfRights says what the login cannot see. Any network shows that, so it makes a request only if none has been read.
func (v *View) lackOfRights(ctx context.Context) (lack, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.networks) == 0 && !v.hasAllNetworks {
		page, err := readPage[network](ctx, v.neutron, "networks", url.Values{"limit": {"1"}, "fields": networkFields()})
		if err != nil {
			return nil, resilient.HideNotFound(err)
		}
		v.addNetworks(page.Items)
		v.hasAllNetworks = len(page.Items) == 0
	}
	switch {
	case len(v.networks) == 0:
		return errNoNetworks, nil
	case !v.showsSegments:
		return errNotOperator, nil
	}
	return nil, nil
}

// CheckLock refuses a snapshot that does not show whether Ironic is at work on the node.
func (s *Snapshot) CheckLock() error {
	if s.Node.hidesLock() {
		return errHiddenLock
	}
	return nil
}

// explainNotFound lets a node's 404 stand only if the login sees every node. Ironic gives
// the same answer for a node that the login's project neither owns nor leases.
func (c *Cloud) explainNotFound(ctx context.Context, nameOrID string, err error) error {
	if !errors.Is(err, resilient.ErrNotFound) || c.anonymous {
		return err
	}
	// Only the right baremetal:node:list_all allows asking for the nodes of another project.
	_, listErr := readPage[Node](ctx, c.ironic, "nodes", url.Values{"project": {"another-project"}, "limit": {"1"}, "fields": {"uuid"}})
	switch {
	case listErr == nil:
		return err
	case rest.Status(listErr) == http.StatusForbidden:
		return rest.Invalid("node", "the login cannot see %q. It lacks the right baremetal:node:list_all, so it sees only the nodes that its "+
			"project owns or leases: check the name, log in to the owner's project, or make this project the owner", nameOrID)
	}
	return resilient.HideNotFound(errors.Join(err, listErr))
}
