package steady

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// DeviceCreateRequest orders a server. Plan, OS and one of Metro and Facility
// are required. It has no network type: a server starts as layer3.
type DeviceCreateRequest struct {
	Hostname string   `json:"hostname,omitempty"`
	Plan     string   `json:"plan"`
	Metro    string   `json:"metro,omitempty"`
	OS       string   `json:"operating_system"`
	Tags     []string `json:"tags,omitempty"`
	// CreateKey, if set, makes the call adopt the project's device with that
	// key instead of ordering another. It is 1 to 200 characters, with no comma.
	CreateKey string `json:"-"`

	Facility              []string       `json:"facility,omitempty"` // in order of preference
	Description           string         `json:"description,omitempty"`
	BillingCycle          string         `json:"billing_cycle,omitempty"`
	UserData              string         `json:"userdata,omitempty"`
	CustomData            map[string]any `json:"customdata,omitempty"`
	IPAddresses           []IPRequest    `json:"ip_addresses,omitempty"` // must include private IPv4
	IPXEScriptURL         string         `json:"ipxe_script_url,omitempty"`
	AlwaysPXE             bool           `json:"always_pxe,omitempty"`
	Locked                bool           `json:"locked,omitempty"`
	NetworkFrozen         bool           `json:"network_frozen,omitempty"`
	HardwareReservationID string         `json:"hardware_reservation_id,omitempty"` // or "next-available"
	ProjectSSHKeys        []string       `json:"project_ssh_keys,omitempty"`
	UserSSHKeys           []string       `json:"user_ssh_keys,omitempty"`
	NoSSHKeys             bool           `json:"no_ssh_keys,omitempty"`
	SpotInstance          bool           `json:"spot_instance,omitempty"`
	SpotPriceMax          float64        `json:"spot_price_max,omitempty"`
	TerminationTime       time.Time      `json:"termination_time,omitzero"`
	Storage               map[string]any `json:"storage,omitempty"`
}

func (r DeviceCreateRequest) validate() error {
	switch {
	case r.Plan == "":
		return rest.Invalid("Plan", "it is empty")
	case r.OS == "":
		return rest.Invalid("OS", "it is empty")
	case (r.Metro == "") == (len(r.Facility) == 0):
		return rest.Invalid("Metro", "set exactly one of Metro and Facility")
	}
	return errors.Join(checkIPRequests("IPAddresses", r.IPAddresses), metal.CheckTags(r.Tags))
}

// IPRequest asks for one management address.
type IPRequest struct {
	AddressFamily int  `json:"address_family"` // 4 or 6
	Public        bool `json:"public"`
}

func checkIPRequests(field string, ips []IPRequest) error {
	switch {
	case slices.ContainsFunc(ips, func(ip IPRequest) bool { return ip.AddressFamily != 4 && ip.AddressFamily != 6 }):
		return rest.Invalid(field, "an address family is 4 or 6")
	case len(ips) > 0 && !slices.Contains(ips, IPRequest{AddressFamily: 4}):
		return rest.Invalid(field, "a private IPv4 address is required")
	}
	return nil
}

// outOfStock tells the API's own "no stock" from any other 503. There are no error codes to go by.
var outOfStock = regexp.MustCompile(`(?i)available servers|servers available|capacity`)

// Create orders a server at most once, and returns when it reads back. It does
// not wait for it to provision: see [DeviceService.WaitUntilActive].
//
// If the reply is lost, Create looks for the device by its create key and
// adopts it; the Response is then nil, or that of the failed attempt. If none
// shows up, the error is an [*OutcomeUnknownError], whose Key finds it
// later, as CreateKey or through [DeviceService.FindByCreateKey]. Once there
// is a device, it comes back beside any error, such as a [*DuplicateError]. If an older
// device turns out to have the same CreateKey, Create deletes its own and returns that one.
//
// Route: POST /projects/{id}/devices
func (s *DeviceService) Create(ctx context.Context, projectID string, req DeviceCreateRequest) (*Device, *Response, error) {
	if err := errors.Join(s.api.Ready("project id", projectID), req.validate()); err != nil {
		return nil, nil, err
	}
	var resp *rest.Response
	d, err := metal.CreateOnce(ctx, s.api, resilient.Creation[*Device]{
		Key:   req.CreateKey,
		Scope: "devices of " + metal.CanonicalID(projectID),
		ID:    func(d *Device) string { return d.ID },
		Create: func(ctx context.Context, key string) (d *Device, err error) {
			d, resp, err = s.sendCreate(ctx, projectID, req, key)
			return d, err
		},
		Find: func(ctx context.Context, key string) ([]*Device, error) {
			return s.FindByCreateKey(ctx, projectID, key)
		},
		Get: func(ctx context.Context, id string) (*Device, error) {
			d, err := s.object(id, nil).Fetch(ctx)
			if err == nil && d.isBeingDeleted() {
				return nil, ErrNotFound
			}
			return d, err
		},
		CreatedAt: func(d *Device) time.Time { return d.CreatedAt },
		Discard: func(ctx context.Context, d *Device) error {
			_, _ = s.WaitUntilActive(ctx, d.ID, nil) // The API deletes no device that is provisioning. Any other failure shows next.
			return s.DeleteAndWait(ctx, d.ID, nil, nil)
		},
	})
	if d != nil {
		s.api.NotePorts(d.ID, d.portIDs())
		s.api.NoteName(hostnameKey(projectID, d.Hostname))
	}
	return d, newResponse(resp), err
}

func (s *DeviceService) sendCreate(ctx context.Context, projectID string, req DeviceCreateRequest, key string) (*Device, *rest.Response, error) {
	req.Tags = metal.WithKey(req.Tags, key)
	post := rest.Request{Method: http.MethodPost, Path: []string{"projects", projectID, "devices"}, Query: metal.IncludeQuery(metal.DeviceIncludes), Body: req}
	d, resp, err := rest.DoChecked(ctx, s.api.Client, post, acceptDevice)
	reply, ok := errors.AsType[*APIError](err)
	if !ok || reply.FromGateway || reply.StatusCode != http.StatusServiceUnavailable || !slices.ContainsFunc(reply.Messages, outOfStock.MatchString) {
		return d, resp, err
	}
	if found, findErr := s.FindByCreateKey(ctx, projectID, key); findErr != nil || len(found) > 0 {
		return nil, resp, err // The outcome stays unknown.
	}
	return nil, resp, fmt.Errorf("%w: %w", ErrNoCapacity, reply)
}
