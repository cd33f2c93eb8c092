package steady

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Port is a bond or a physical port of a device.
type Port struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Type string `json:"type"` // NetworkBondPort or NetworkPort
	// NetworkType is what the API says of a bond. It can be stale, and "hybrid"
	// hides the layer: [Device.NetworkType] derives the device's type instead.
	NetworkType NetworkType `json:"network_type,omitempty"`
	Data        PortData    `json:"data"`
	Bond        PortBond    `json:"bond,omitzero"` // of a physical port, even while it is unbonded
	// VLANs and NativeVLAN always have their ID, but the API may leave out the rest.
	VLANs      []VLAN `json:"virtual_networks"`
	NativeVLAN *VLAN  `json:"native_virtual_network"`
	// DisbondSupported is absent from older replies, which does not mean false.
	DisbondSupported Optional[bool] `json:"disbond_operation_supported,omitzero"`
}

// PortBond names a physical port's bond.
type PortBond struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// PortData is a port's link state.
type PortData struct {
	Bonded bool   `json:"bonded"`
	MAC    string `json:"mac,omitempty"`
}

// UnmarshalJSON also accepts "bonded" as a quoted boolean, as some servers send it.
func (d *PortData) UnmarshalJSON(data []byte) error {
	var raw struct {
		Bonded json.RawMessage `json:"bonded"`
		MAC    string          `json:"mac"`
	}
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	switch string(raw.Bonded) {
	case `true`, `"true"`:
		*d = PortData{true, raw.MAC}
	case `false`, `"false"`, `null`, ``:
		*d = PortData{false, raw.MAC}
	default:
		return errors.New("a port's data.bonded is not a boolean")
	}
	return nil
}

// IsBond reports whether the port is a bond rather than a physical port.
func (p *Port) IsBond() bool {
	return p.Type == "NetworkBondPort" || (p.Type != "NetworkPort" && strings.HasPrefix(p.Name, "bond"))
}

// HasVLAN reports whether a VLAN, given by id or by number, is on the port.
func (p *Port) HasVLAN(vlan string) bool {
	return slices.ContainsFunc(p.VLANs, func(v VLAN) bool { return v.is(vlan) })
}

// lacksVLAN is false if in doubt: a VLAN that arrived as a link has no number, so it could be the one meant.
func (p *Port) lacksVLAN(vlan string) bool {
	_, isNumber := parseVLANNumber(vlan)
	inDoubt := isNumber && slices.ContainsFunc(p.VLANs, func(v VLAN) bool { return v.VXLAN == 0 })
	return !inDoubt && !p.HasVLAN(vlan)
}

// IsNative reports whether a VLAN, given by id or by number, is the port's native one.
func (p *Port) IsNative(vlan string) bool { return p.NativeVLAN != nil && p.NativeVLAN.is(vlan) }

// String gives the port's name, bonding and VLANs.
func (p *Port) String() string {
	if p == nil {
		return "no port"
	}
	return rest.Printable(strings.TrimSpace(p.forPlanner().String() + " " + string(p.NetworkType)))
}

// acceptPort returns the check of a reply about one port.
func acceptPort(id string) func(*Port) error {
	return func(p *Port) error { return rest.CheckSubject(id, p.ID) }
}

// PortService makes single changes to a device's ports. To reach a network type
// or attach a VLAN and see it confirmed, use [DeviceService].
//
// A write waits for the process's other writers of the device. After a lost reply
// or a refusal it reads the port, and succeeds if the wanted state holds. Otherwise
// a lost reply gives [ErrOutcomeUnknown]: the write is sent again only if both of
// the polling policy's bounds prove that it had no effect.
// A VLAN is given by its id or its number.
type PortService struct{ api *metal.Client }

// Get reads a port once, so the answer may come from a cache.
//
// Route: GET /ports/{id}
func (s *PortService) Get(ctx context.Context, id string, opts *GetOptions) (*Port, *Response, error) {
	if err := s.api.Ready("port id", id); err != nil {
		return nil, nil, err
	}
	p, resp, err := s.get(ctx, id, opts, false)
	return p, newResponse(resp), err
}

// GetConsistent reads a port until reads agree, past any cache, and believes a 404 only when it lasts.
//
// Route: GET /ports/{id}
func (s *PortService) GetConsistent(ctx context.Context, id string, opts *GetOptions) (*Port, error) {
	if err := s.api.Ready("port id", id); err != nil {
		return nil, err
	}
	read := func(ctx context.Context) (*Port, error) {
		p, _, err := s.get(ctx, id, opts, true)
		return p, err
	}
	return s.history(id).ReadConsistent(ctx, s.api.Poll, read, func(a, b *Port) bool {
		return a.NetworkType == b.NetworkType && a.forPlanner().Equal(b.forPlanner()) && !s.api.ReportsOutdatedLayer(b.forPlanner())
	})
}

func (s *PortService) get(ctx context.Context, id string, opts *GetOptions, fresh bool) (*Port, *rest.Response, error) {
	return metal.Get(ctx, s.api, metal.Read{Path: []string{"ports", id}, Options: opts.internal(), Include: metal.PortIncludes, Fresh: fresh}, acceptPort(id))
}

// fetch reads a port once, past caches.
func (s *PortService) fetch(ctx context.Context, id string) (*Port, error) {
	p, _, err := s.get(ctx, id, nil, true)
	return p, err
}

func (s *PortService) history(id string) resilient.History[*Port] {
	return metal.PortHistory(s.api, id, (*Port).forPlanner)
}

// BondOptions are for [PortService.Bond] and [PortService.Disbond].
type BondOptions struct {
	Bulk bool // change every member of the port's bond
}

// Bond puts a port into its bond.
//
// Route: POST /ports/{id}/bond
func (s *PortService) Bond(ctx context.Context, id string, opts *BondOptions) (*Port, *Response, error) {
	bulk := opts != nil && opts.Bulk
	return s.write(ctx, id, portWrite{Request: metal.BondRequest(id, bulk), Bonding: true, Bulk: bulk, Shown: func(p *Port) bool {
		return p.Data.Bonded && p.NetworkType != NetworkTypeHybrid && p.NetworkType != NetworkTypeLayer2Individual
	}})
}

// Disbond takes a port out of its bond.
//
// Route: POST /ports/{id}/disbond
func (s *PortService) Disbond(ctx context.Context, id string, opts *BondOptions) (*Port, *Response, error) {
	bulk := opts != nil && opts.Bulk
	return s.write(ctx, id, portWrite{Request: metal.DisbondRequest(id, bulk), Bonding: true, Bulk: bulk, Shown: func(p *Port) bool {
		return !p.Data.Bonded || p.NetworkType == NetworkTypeLayer2Individual
	}})
}

// ConvertToLayer2 releases all the addresses of a bond, elastic ones too, for good.
//
// Route: POST /ports/{id}/convert/layer-2
func (s *PortService) ConvertToLayer2(ctx context.Context, id string) (*Port, *Response, error) {
	return s.write(ctx, id, portWrite{Request: metal.Layer2Request(id, ""), Layer: netplan.L2, Shown: func(p *Port) bool {
		return p.NetworkType == NetworkTypeLayer2Bonded || p.NetworkType == NetworkTypeLayer2Individual
	}})
}

// ConvertToLayer3 gives a bond new management addresses: by default public
// IPv4, private IPv4 and public IPv6.
//
// Route: POST /ports/{id}/convert/layer-3
func (s *PortService) ConvertToLayer3(ctx context.Context, id string, ips []IPRequest) (*Port, *Response, error) {
	if err := checkIPRequests("addresses", ips); err != nil {
		return nil, nil, err
	}
	var wanted []metal.IPRequest
	for _, ip := range ips {
		wanted = append(wanted, metal.IPRequest(ip))
	}
	return s.write(ctx, id, portWrite{Request: metal.Layer3Request(id, wanted), Layer: netplan.L3, Shown: func(p *Port) bool {
		return p.forPlanner().ReportedLayer() == netplan.L3
	}})
}

// Assign attaches a VLAN to a port.
//
// Route: POST /ports/{id}/assign
func (s *PortService) Assign(ctx context.Context, id, vlan string) (*Port, *Response, error) {
	return s.writeVLAN(ctx, id, vlan, metal.AssignRequest(id, vlan), (*Port).HasVLAN)
}

// Unassign detaches a VLAN from a port.
//
// Route: POST /ports/{id}/unassign
func (s *PortService) Unassign(ctx context.Context, id, vlan string) (*Port, *Response, error) {
	return s.writeVLAN(ctx, id, vlan, metal.UnassignRequest(id, vlan), (*Port).lacksVLAN)
}

// SetNativeVLAN makes an attached VLAN the port's untagged one.
//
// Route: POST /ports/{id}/native-vlan
func (s *PortService) SetNativeVLAN(ctx context.Context, id, vlan string) (*Port, *Response, error) {
	return s.writeVLAN(ctx, id, vlan, metal.SetNativeRequest(id, vlan), (*Port).IsNative)
}

// ClearNativeVLAN leaves the port with no untagged VLAN.
//
// Route: DELETE /ports/{id}/native-vlan
func (s *PortService) ClearNativeVLAN(ctx context.Context, id string) (*Port, *Response, error) {
	return s.write(ctx, id, portWrite{Request: metal.ClearNativeRequest(id), Shown: func(p *Port) bool { return p.NativeVLAN == nil }})
}

type portWrite = metal.PortWrite[Port]

func (s *PortService) writeVLAN(ctx context.Context, id, vlan string, req rest.Request, shown func(*Port, string) bool) (*Port, *Response, error) {
	if err := rest.CheckID("VLAN", vlan); err != nil {
		return nil, nil, err
	}
	return s.write(ctx, id, portWrite{Request: req, Shown: func(p *Port) bool { return shown(p, vlan) }})
}

func (s *PortService) write(ctx context.Context, id string, w portWrite) (*Port, *Response, error) {
	if err := s.api.Ready("port id", id); err != nil {
		return nil, nil, err
	}
	w.Client, w.PortID = s.api, id
	w.Accept, w.Fetch, w.Convert = acceptPort(id), s.fetch, (*Port).forPlanner
	p, resp, err := w.Do(ctx)
	return p, newResponse(resp), err
}

// VLANAssignment is one entry of a batch.
type VLANAssignment struct {
	VLAN     string // its id or its number
	Unassign bool
	Native   Optional[bool] // absent leaves it as it is
}

func (a VLANAssignment) shownBy(p *Port) bool {
	if a.Unassign {
		return p.lacksVLAN(a.VLAN)
	}
	native, stated := a.Native.Get()
	return p.HasVLAN(a.VLAN) && (!stated || native == p.IsNative(a.VLAN))
}

// Batch is a set of VLAN changes to one port, which the API carries out after it has replied.
type Batch struct {
	ID            string   `json:"id"`
	State         string   `json:"state"` // queued, in_progress, completed or failed
	ErrorMessages []string `json:"error_messages"`
	// Entries give both the id and the number of each VLAN.
	Entries []BatchEntry `json:"vlan_assignments"`
}

// BatchEntry is a [VLANAssignment] as the API reports it.
type BatchEntry struct {
	VLANID string `json:"id"`
	VXLAN  int    `json:"vlan"`
	State  string `json:"state"` // assigned or unassigned
	Native bool   `json:"native"`
}

func acceptBatch(b *Batch) error { return rest.CheckID("batch id", b.ID) }

// GetBatch reads a batch once, past any cache.
//
// Route: GET /ports/{id}/vlan-assignments/batches/{batch}
func (s *PortService) GetBatch(ctx context.Context, portID, batchID string) (*Batch, *Response, error) {
	if err := errors.Join(s.api.Ready("port id", portID), rest.CheckID("batch id", batchID)); err != nil {
		return nil, nil, err
	}
	path := []string{"ports", portID, "vlan-assignments", "batches", batchID}
	accept := func(b *Batch) error { return rest.CheckSubject(batchID, b.ID) }
	b, resp, err := metal.Get(ctx, s.api, metal.Read{Path: path, Include: metal.PortIncludes, Fresh: true}, accept)
	return b, newResponse(resp), err
}

// ApplyBatch makes several VLAN changes to a port in one write, and returns once
// the port shows them all. A batch that the API fails gives [ErrBatchFailed].
// The Batch is nil if the reply that named it was lost.
//
// Routes: POST /ports/{id}/vlan-assignments/batches, then GET of the batch and of the port
func (s *PortService) ApplyBatch(ctx context.Context, portID string, changes []VLANAssignment) (*Batch, error) {
	entries, err := batchEntries(changes)
	if err := errors.Join(s.api.Ready("port id", portID), err); err != nil {
		return nil, err
	}
	unlock, err := s.api.LockPort(ctx, portID)
	if err != nil {
		return nil, err
	}
	defer unlock()

	var batch *Batch
	fetchPort := func(ctx context.Context) (*Port, error) { return s.fetch(ctx, portID) }
	isShown := func(p *Port) bool {
		isMissing := func(a VLANAssignment) bool { return !batch.withVLANID(a).shownBy(p) }
		return !slices.ContainsFunc(changes, isMissing)
	}
	mayBeNoOp, err := metal.MayBeNoOp(ctx, fetchPort, isShown)
	if err != nil {
		return nil, err
	}
	waitForBatch := func(ctx context.Context) (err error) {
		batch, err = s.waitForBatch(ctx, portID, batch)
		return err
	}
	_, err = resilient.Ensure(ctx, resilient.Write[*Port]{
		Send: func(ctx context.Context) (_ resilient.Sent, err error) {
			batch, _, err = rest.DoChecked(ctx, s.api.Client, metal.BatchRequest(portID, entries), acceptBatch)
			if errors.Is(err, ErrNotFound) {
				err = metal.ExplainPortNotFound(ctx, s.api, err, fetchPort)
			}
			return resilient.Sent{Wait: waitForBatch}, err
		},
		Read:      fetchPort,
		Check:     func(p *Port) (resilient.Progress, error) { return resilient.DoneIf(isShown(p)), nil },
		MayBeNoOp: mayBeNoOp,
		Poll:      s.api.Poll,
		History:   s.history(portID),
		Want:      "the port to show the batch",
		Describe:  (*Port).String,
	})
	return batch, err
}

// waitForBatch returns a batch as last read, once the API has finished it.
func (s *PortService) waitForBatch(ctx context.Context, portID string, sent *Batch) (*Batch, error) {
	finished := func(b *Batch) bool { return b.State == "completed" || b.State == "failed" }
	last := sent
	if !finished(sent) {
		read := func(ctx context.Context) (*Batch, error) {
			b, _, err := s.GetBatch(ctx, portID, sent.ID)
			return b, err
		}
		b, err := resilient.WaitForJob(ctx, s.api.Poll, read, finished)
		last = cmp.Or(b, sent)
		if err != nil {
			return last, rest.DescribeTimeout(err, "batch "+sent.ID+" to finish", s.api.Printable(last.State))
		}
	}
	if last.State == "failed" {
		return last, fmt.Errorf("%w: %s", ErrBatchFailed, s.api.Printable(strings.Join(last.ErrorMessages, "; ")))
	}
	return last, nil
}

// withVLANID names the assignment's VLAN by id if the batch tells it, since the port may hold only links.
func (b *Batch) withVLANID(a VLANAssignment) VLANAssignment {
	if b == nil {
		return a
	}
	for _, e := range b.Entries {
		if e.VLANID != "" && strconv.Itoa(e.VXLAN) == a.VLAN {
			a.VLAN = e.VLANID
		}
	}
	return a
}

// batchEntries checks the changes, and puts them in the API's form.
func batchEntries(changes []VLANAssignment) ([]metal.BatchEntry, error) {
	if len(changes) == 0 {
		return nil, rest.Invalid("batch", "it is empty")
	}
	var entries []metal.BatchEntry
	seen, hasNative := map[string]bool{}, false
	for _, a := range changes {
		if err := rest.CheckID("VLAN", a.VLAN); err != nil {
			return nil, err
		}
		native, stated := a.Native.Get()
		entry := metal.BatchEntry{VLAN: a.VLAN, State: metal.Assigned}
		switch {
		case seen[a.VLAN]:
			return nil, rest.Invalid("batch", "it names VLAN %s twice", a.VLAN)
		case native && (hasNative || a.Unassign):
			return nil, rest.Invalid("batch", "only one VLAN can be native, and it must be assigned")
		case a.Unassign:
			entry.State = metal.Unassigned
		case stated:
			entry.Native = &native
		}
		seen[a.VLAN], hasNative = true, hasNative || native
		entries = append(entries, entry)
	}
	return entries, nil
}
