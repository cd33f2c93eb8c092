package metal

import (
	"context"
	"slices"
)

// maxIndexedPorts is how many ports a client remembers the device of.
const maxIndexedPorts = 32_768

// portOwner is a device, as far as its ports need to know it. A port's reply does not name its device.
type portOwner struct {
	deviceID string
	portIDs  []string
}

// NotePorts records which ports a device has.
func (c *Client) NotePorts(deviceID string, portIDs []string) {
	owner := &portOwner{deviceID: deviceID, portIDs: portIDs}
	for _, id := range portIDs {
		c.owners.Add(id, owner)
	}
}

// LockDevice makes the caller this process's only writer of a device's network. Call it before [Client.LockPorts].
func (c *Client) LockDevice(ctx context.Context, id string) (unlock func(), err error) {
	return c.Lock(ctx, "device "+id)
}

// LockPorts is for the holder of their device's lock.
func (c *Client) LockPorts(ctx context.Context, ids []string) (unlock func(), err error) {
	var names []string
	for _, id := range ids {
		names = append(names, "port "+CanonicalID(id))
	}
	slices.Sort(names)
	return c.Lock(ctx, slices.Compact(names)...)
}

// LockPort locks a port, and its device if the client has read that. Either way it
// keeps out conversions of the device, because they lock all its ports.
func (c *Client) LockPort(ctx context.Context, id string) (unlock func(), err error) {
	if owner, ok := c.owners.Get(CanonicalID(id)); ok {
		return c.Lock(ctx, "device "+owner.deviceID, "port "+id)
	}
	return c.Lock(ctx, "port "+id)
}
