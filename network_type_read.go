package steady

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/steady-sdk/steady/internal/converge"
	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/parallel"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

func (n *deviceNetwork) readFirst(ctx context.Context) error {
	d, err := n.object.ReadCurrent(ctx)
	if err != nil {
		return err
	}
	n.device, n.firstReadAt = d, time.Now()
	return nil
}

// maxFirstReadAge keeps the first read from being used after a long wait for a port's lock.
const maxFirstReadAge = time.Second

func (n *deviceNetwork) Read(ctx context.Context) (converge.Observation, error) {
	reuseFirst := time.Since(n.firstReadAt) < maxFirstReadAge
	n.firstReadAt = time.Time{}
	if !reuseFirst {
		d, err := n.object.Fetch(ctx)
		if errors.Is(err, ErrNotFound) {
			d, err = n.object.Read(ctx) // This believes a 404 only when it lasts.
		}
		if err != nil {
			return converge.Observation{}, err
		}
		n.device = d
	}
	return n.withOutdated(n.crossCheck.NoteMain(n.device.forPlanner())), nil
}

func (n *deviceNetwork) withOutdated(seen converge.Observation) converge.Observation {
	seen.Outdated = n.api.IsOutdated(seen.Layout) || n.object.History.IsStale(n.device)
	return seen
}

func (n *deviceNetwork) CrossCheck(ctx context.Context) (converge.Observation, error) {
	if seen := n.crossCheck.Last(); seen.Layout == nil {
		return n.withOutdated(seen), nil // There are no ports to ask.
	}
	ports, addresses, err := n.readPortsAndAddresses(ctx)
	if err != nil && !n.device.isBeingDeleted() { // Its ports may be gone before it is.
		return converge.Observation{}, resilient.HideNotFound(err)
	}

	merged := *n.device
	merged.NetworkPorts = ports
	seen, source := n.crossCheck.Compare(merged.forPlanner().Ports, addressesForPlanner(addresses))
	if !seen.Disputed {
		merged.NetworkPorts = n.device.NetworkPorts
	}
	switch source {
	case metal.FromAddressRoute:
		merged.IPAddresses = addresses
	case metal.NoAddresses:
		merged.IPAddresses = []IPAddress{}
	case metal.UnknownAddresses:
		merged.IPAddresses = nil
	}
	n.device = &merged
	return n.withOutdated(seen), nil
}

// readPortsAndAddresses sends its reads side by side. A port that it cannot read stays as the device has it.
func (n *deviceNetwork) readPortsAndAddresses(ctx context.Context) (ports []Port, addresses []IPAddress, err error) {
	ports = slices.Clone(n.device.NetworkPorts)
	reads := len(ports)
	if n.crossCheck.NeedsAddresses() {
		reads++
	}
	err = parallel.ForEach(reads, reads, func(i int) (err error) {
		if i == len(ports) {
			addresses, err = n.readAddresses(ctx)
			return err
		}
		p, err := (&PortService{n.api}).fetch(ctx, ports[i].ID)
		if err == nil {
			ports[i] = *p
		}
		return err
	})
	return ports, addresses, err
}

// readAddresses returns nil if the API lacks the route, which is only a third opinion.
func (n *deviceNetwork) readAddresses(ctx context.Context) ([]IPAddress, error) {
	type reply struct {
		Addresses []IPAddress `json:"ip_addresses"`
	}
	read := metal.Read{Path: []string{"devices", n.id, "ips"}, Fresh: true}
	r, _, err := metal.Get(ctx, n.api, read, func(*reply) error { return nil })
	noSuchRoute := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}
	switch {
	case slices.Contains(noSuchRoute, rest.Status(err)):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return r.Addresses, nil
}

func (n *deviceNetwork) Believe() { n.crossCheck.Believe() }
