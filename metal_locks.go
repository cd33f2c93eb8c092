package steady

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/steady-sdk/steady/resilient"
)

// The locks are shared by all clients of the process, since a provider may
// make one client for each resource. A device's lock is always taken before
// those of its ports.
var (
	metalLocks resilient.Locks
	portOwners ownerIndex
)

func (m *metalAPI) lockKey(kind, id string) string {
	return m.api.BaseURL() + " " + kind + " " + strings.ToLower(id)
}

func (m *metalAPI) lock(ctx context.Context, kind, id string) (unlock func(), err error) {
	return metalLocks.Lock(ctx, m.lockKey(kind, id))
}

// lockAll takes the keys in the order given, all or none.
func lockAll(ctx context.Context, keys []string) (unlock func(), err error) {
	var held []func()
	unlock = func() {
		for _, release := range held {
			release()
		}
	}
	for _, key := range keys {
		release, err := metalLocks.Lock(ctx, key)
		if err != nil {
			unlock()
			return nil, err
		}
		held = append(held, release)
	}
	return unlock, nil
}

// lockPort takes turns with the writers of the port's device. A port does not
// name its device, so if the process has not read that device, it takes turns
// with the writers of this port, which include every conversion of the device.
func (m *metalAPI) lockPort(ctx context.Context, portID string) (unlock func(), err error) {
	keys := []string{m.lockKey("port", portID)}
	if device := portOwners.get(ownedPort{m.api.BaseURL(), portID}); device != "" {
		keys = []string{m.lockKey("device", device), keys[0]}
	}
	return lockAll(ctx, keys)
}

// lockPortsOf is for the holder of the device's lock.
func (m *metalAPI) lockPortsOf(ctx context.Context, d *Device) (unlock func(), err error) {
	var keys []string
	for _, p := range d.NetworkPorts {
		keys = append(keys, m.lockKey("port", p.ID))
	}
	slices.Sort(keys)
	return lockAll(ctx, slices.Compact(keys))
}

// ownerIndexSize bounds the index, which holds between this many ports and twice as many.
const ownerIndexSize = 16_384

type ownedPort struct{ backend, id string }

// ownerIndex remembers the device of the ports read most recently.
type ownerIndex struct {
	mu           sync.Mutex
	newer, older map[ownedPort]string
}

func (x *ownerIndex) learn(backend string, d *Device) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.newer == nil || len(x.newer) >= ownerIndexSize {
		x.newer, x.older = map[ownedPort]string{}, x.newer
	}
	for _, p := range d.NetworkPorts {
		x.newer[ownedPort{backend, p.ID}] = d.ID
	}
}

func (x *ownerIndex) get(port ownedPort) string {
	x.mu.Lock()
	defer x.mu.Unlock()
	if device, ok := x.newer[port]; ok {
		return device
	}
	return x.older[port]
}
