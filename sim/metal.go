package sim

import (
	"cmp"
	"net/http"
	"time"
)

// MetalProject is the project of seeded objects that name none. Any other project id works too.
const MetalProject = "00000000-0000-4000-8000-00000000d001"

const metalPrefix = "/metal/v1"

// MetalOptions set the Metal API's timing, and switch on its reported quirks.
type MetalOptions struct {
	// ProvisionTime is how long a new device takes to become active, and a power
	// action or reinstall to finish. Default 50ms.
	ProvisionTime time.Duration
	// DeprovisionTime is how long a deleted device lingers as deprovisioning.
	DeprovisionTime time.Duration
	// BatchTime is how long a VLAN batch stays pending.
	BatchTime time.Duration
	// PortWriteTime is how long a port write takes. One that overlaps it on the same port gets a 500.
	PortWriteTime time.Duration
	// MaxPageSize caps per_page. Default 100.
	MaxPageSize int

	StubsOnly      bool // nested VLANs arrive as an href alone, whatever include says
	Bond1Layer3    bool // a whole bond1 reports layer3, as it did before 2021
	BondedAsString bool // bond1's data.bonded is a quoted boolean
	AutoNative     bool // the switch makes a port's first VLAN native unasked
}

// Metal simulates the Packet / Equinix Metal v1 API: devices, ports and VLANs.
type Metal struct {
	s *Server

	devices   map[string]*history[*MetalDevice]
	vlans     map[string]*history[*MetalVLAN]
	projects  map[string]*metalProject
	ports     map[string]*metalPortRecord
	batchByID map[string]*history[metalBatch] // by port id and batch id
	attached  map[string]map[string]bool      // VLAN id to the devices that hold it
	serial    int                             // for addresses and MACs
}

// metalProject lists ids in order of creation, those of deleted objects too.
type metalProject struct{ devices, vlans []string }

// metalPortRecord is what a port has outside its device's versions.
type metalPortRecord struct {
	device    string
	busyUntil time.Time
	pending   int // batches
	batches   []string
}

func newMetal(s *Server) *Metal {
	m := &Metal{
		s:         s,
		devices:   map[string]*history[*MetalDevice]{},
		vlans:     map[string]*history[*MetalVLAN]{},
		projects:  map[string]*metalProject{},
		ports:     map[string]*metalPortRecord{},
		batchByID: map[string]*history[metalBatch]{},
		attached:  map[string]map[string]bool{},
	}
	a := s.mount(&api{prefix: metalPrefix, fail: metalError, authorize: m.authorize, limitHeaders: resetHeaders})
	m.routeDevices(a)
	m.routePorts(a)
	m.routeBatches(a)
	m.routeVLANs(a)
	return m
}

// URL is the API's base URL.
func (m *Metal) URL() string { return m.s.url + metalPrefix }

// Configure replaces [Options.Metal].
func (m *Metal) Configure(o MetalOptions) {
	defer m.s.lock()()
	m.s.opts.Metal = o
}

func (m *Metal) opts() MetalOptions {
	o := m.s.opts.Metal
	o.ProvisionTime = cmp.Or(o.ProvisionTime, 50*time.Millisecond)
	o.MaxPageSize = cmp.Or(max(o.MaxPageSize, 0), 100)
	return o
}

func (m *Metal) project(id string) *metalProject {
	if m.projects[id] == nil {
		m.projects[id] = &metalProject{}
	}
	return m.projects[id]
}

func (m *Metal) authorize(c *call) *reply {
	if c.Header.Get("X-Auth-Token") == m.s.opts.Token {
		return nil
	}
	return &reply{status: http.StatusUnauthorized, body: map[string]string{"error": "Invalid authentication token"}}
}

func metalError(status int, message string) reply {
	usual := map[int]string{
		http.StatusForbidden:           "You are not authorized to view this device",
		http.StatusNotFound:            "Not found",
		http.StatusInternalServerError: "Oh snap, something went wrong!",
	}
	return reply{status: status, body: map[string][]string{"errors": {cmp.Or(message, usual[status], http.StatusText(status))}}}
}

func metalRefusal(message string) reply { return metalError(http.StatusUnprocessableEntity, message) }

func metalNotFound() reply { return metalError(http.StatusNotFound, "") }
