package steady

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// observer looks at a device through two witnesses: its own route, and the
// routes of its ports. Some caches ignore the query, and the port routes have
// never been reported stale, so where the two go on disagreeing, the ports win.
type observer struct {
	m       *metalAPI
	id      string
	options *GetOptions
	// checkAddresses adds the address route as a witness, before addresses are released.
	checkAddresses bool

	last       *Device        // the latest device read, or view
	unused     bool           // last is the first read, and no look has used it yet
	staleKey   string         // what the device route showed when it was overruled
	disputed   bool           // the last look's witnesses disagreed
	layer3     Optional[bool] // the layer as last read from a bond that showed it
	leftLayer3 Optional[bool] // the layer before this call's last write to change it
}

// view is one look at the device.
type view struct {
	device *Device
	layout *layout // nil if the device shows no usable ports
	key    string
	began  time.Time
	// overruled is set if device is the ports' account, against the device route's.
	overruled bool
	deviceKey string

	streak int      // how many looks in a row gave this view
	lasted patience // how many of them came after a pause
}

// start makes the first read, which names the ports.
func (o *observer) start(ctx context.Context) error {
	p := o.m.poll
	p.Confirmations = 1
	read := o.m.freshDevice(o.id, o.options)
	d, err := readSettled(ctx, o.m, p, o.id, read, nil)
	if errors.Is(err, ErrNotFound) && o.m.given.Confirmations > 1 {
		d, err = readSettled(ctx, o.m, o.m.poll, o.id, read, nil)
	}
	o.last, o.unused = d, true
	return err
}

func (o *observer) look(ctx context.Context) (*view, error) {
	var (
		v         = &view{began: time.Now()}
		d         = o.last
		ports     []Port
		addresses []IPAddress
		deviceErr error
		reads     errgroup.Group
	)
	if _, err := layoutOf(o.last); err == nil {
		ports = slices.Clone(o.last.NetworkPorts)
	}
	for i := range ports {
		reads.Go(func() error {
			p, err := o.m.freshPort(ports[i].ID, nil)(ctx)
			if err == nil {
				ports[i] = *p
			}
			return rest.Incidental(err)
		})
	}
	if o.checkAddresses && hasManagementIP(d.IPAddresses) || o.disputed || o.staleKey != "" {
		reads.Go(func() (err error) {
			addresses, err = o.m.freshAddresses(ctx, o.id)
			return err
		})
	}
	if !o.unused {
		d, deviceErr = o.m.freshDevice(o.id, o.options)(ctx)
	}
	o.unused = false
	if err := reads.Wait(); deviceErr != nil {
		return nil, deviceErr
	} else if o.last = d; err != nil && !d.leaving() {
		return nil, err
	} else if err != nil {
		ports = slices.Clone(d.NetworkPorts) // its ports may be gone before it is
	}
	o.merge(v, d, ports, addresses)
	return v, nil
}

// freshAddresses gives nil if the API lacks the route: it is only a third witness.
func (m *metalAPI) freshAddresses(ctx context.Context, deviceID string) ([]IPAddress, error) {
	type reply struct {
		Addresses []IPAddress `json:"ip_addresses"`
	}
	r, _, err := metalGet(ctx, m, metalRead{path: []string{"devices", deviceID, "ips"}, fresh: true}, func(*reply) error { return nil })
	switch status := rest.Status(err); {
	case slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, status):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return r.Addresses, nil
}

// merge fills in the view from what each witness said.
func (o *observer) merge(v *view, d *Device, ports []Port, addresses []IPAddress) {
	defer func() {
		if o.disputed, v.key = v.overruled, "a device with no usable ports"; v.layout != nil {
			v.key = v.layout.String()
		}
	}()
	v.device = d
	own, err := layoutOf(d)
	if v.layout = own; err != nil {
		return
	}
	v.deviceKey = fmt.Sprint(own, d.IPAddresses)
	merged := *d
	merged.NetworkPorts = ports
	theirs, err := layoutOf(&merged)
	if err != nil || len(ports) != len(d.NetworkPorts) || theirs.primary().name != own.primary().name {
		v.layout, v.overruled = nil, true // the ports changed under us: the next look reads the new ones
		return
	}

	bond := merged.Port(own.primary().name)
	layer3, shown := bond.layer3()
	// A type that both routes give is no sign of staleness, even if the addresses belie it.
	newLayer := shown && layer3 != own.layer3 && bond.NetworkType != d.Port(bond.Name).NetworkType
	theirs.layer3 = own.layer3
	v.overruled = newLayer || theirs.String() != own.String() || v.deviceKey == o.staleKey
	if !v.overruled {
		// Of two lists of addresses, believe the one under which more would be lost.
		if merged = *d; own.layer3 && len(addresses) > len(d.IPAddresses) {
			merged.IPAddresses, v.device = addresses, &merged
		}
		return
	}

	if addresses != nil {
		merged.IPAddresses = addresses
	}
	old, converted := o.leftLayer3.Get()
	if !converted {
		old = own.layer3
	}
	switch known, ok := o.layer3.Get(); {
	case shown:
		theirs.layer3 = layer3
	case ok:
		theirs.layer3 = known
	case addresses != nil && hasManagementIP(addresses) != old:
		theirs.layer3 = !old // the address route may be stale too, so only a change there counts
	default:
		theirs.layer3 = old && bond.NetworkType != NetworkTypeLayer2Individual
	}
	if theirs.layer3 != hasManagementIP(merged.IPAddresses) {
		merged.IPAddresses = nil // unknown, rather than wrong
	}
	merged.layer3 = Some(theirs.layer3)
	v.device, v.layout = &merged, theirs
}

// settle looks until accept is content with a view. It offers only views that
// both witnesses back, or that the ports have held to for a while. It pauses
// between looks, unless accept is only confirming a view.
func (o *observer) settle(ctx context.Context, wanted string, accept func(*view) (bool, error)) (*view, error) {
	var (
		previous = &view{}
		missing  patience
	)
	_, err := resilient.Poll(ctx, o.m.once(), func(ctx context.Context) (bool, error) {
		for looks := 1; ; looks++ {
			v, err := o.look(ctx)
			if err != nil {
				previous.streak = 0
				return false, err
			}
			if missing = (patience{}); v.key == previous.key && v.overruled == previous.overruled && v.device.State == previous.device.State {
				v.streak, v.lasted = previous.streak, previous.lasted
			}
			if v.streak++; looks == 1 || v.lasted.reads == 0 {
				v.lasted.count()
			}
			if previous = v; !o.credible(v) {
				return false, nil
			}
			done, err := accept(v)
			if errors.Is(err, errLookAgain) && looks <= o.m.poll.Confirmations+extraScrutiny {
				continue
			} else if errors.Is(err, errLookAgain) {
				return false, nil
			}
			return done, resilient.Permanent(err)
		}
	}, func(done bool, err error) (bool, error) {
		if errors.Is(err, ErrNotFound) {
			missing.count()
			if missing.reads >= o.m.poll.Confirmations+2 && time.Since(missing.since) >= o.m.poll.MaxStaleness {
				return false, err
			}
		} else if resilient.IsPermanent(err) {
			return false, err
		}
		return done, nil
	})
	if previous.device == nil {
		return nil, rest.Wanted(err, wanted, "")
	}
	if err == nil {
		o.believe(previous)
	}
	return previous, rest.Wanted(err, wanted, rest.Escape(previous.key))
}

// errLookAgain asks for one more look with no pause, to confirm a view.
var errLookAgain = errors.New("look again")

// confirmed is for accept: it is content once the view has been seen so many times in a row.
func (v *view) confirmed(looks int) (bool, error) {
	if v.streak < looks {
		return false, errLookAgain
	}
	return true, nil
}

func (o *observer) credible(v *view) bool {
	return !v.overruled || v.layout != nil && (v.deviceKey == o.staleKey ||
		v.lasted.spent(briefPatience, o.m.poll) && time.Since(v.lasted.since) >= o.m.poll.MaxStaleness)
}

// believe keeps what a later look may not be able to show.
func (o *observer) believe(v *view) {
	if v.overruled {
		o.staleKey = v.deviceKey
	}
	if v.layout != nil {
		o.layer3 = Some(v.layout.layer3)
	}
}
