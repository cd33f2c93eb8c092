package steady

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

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
	return checkIPRequests("IPAddresses", r.IPAddresses)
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

// Create orders a server at most once, and does not wait for it to provision:
// see [DeviceService.WaitUntilActive].
//
// If the reply is lost, Create looks for the device by its create key and
// adopts it; the Response is then nil, or that of the failed attempt. If none
// shows up, the error is an [*OutcomeUnknownError], whose Key settles the matter
// later as CreateKey or through [DeviceService.FindByCreateKey]. Beside a
// [*DuplicateError] comes one of the devices.
func (s *DeviceService) Create(ctx context.Context, projectID string, req DeviceCreateRequest) (*Device, *Response, error) {
	if err := errors.Join(s.m.ready("project id", projectID), req.validate()); err != nil {
		return nil, nil, err
	}
	var resp *Response
	find := func(ctx context.Context, key string) ([]*Device, error) {
		return s.FindByCreateKey(ctx, projectID, key)
	}
	d, err := createOnce(ctx, s.m, "device "+projectID, req.Tags, resilient.Creation[*Device]{
		Key: req.CreateKey, Find: find, ID: func(d *Device) string { return d.ID },
		Create: func(ctx context.Context, key string) (d *Device, err error) {
			body := req
			body.Tags = withKey(req.Tags, key)
			post := rest.Request{Method: http.MethodPost, Path: []string{"projects", projectID, "devices"}, Query: includeQuery(deviceIncludes), Body: body}
			d, resp, err = rest.DoChecked(ctx, s.m.api, post, acceptDevice)
			api, ok := errors.AsType[*APIError](err)
			if !ok || api.StatusCode != http.StatusServiceUnavailable || !slices.ContainsFunc(api.Messages, outOfStock.MatchString) {
				return d, err
			}
			if found, findErr := find(ctx, key); findErr != nil || len(found) > 0 {
				return nil, err // the doubt stands
			}
			return nil, fmt.Errorf("%w: %w", ErrNoCapacity, api)
		},
	})
	if d != nil {
		portOwners.learn(s.m.api.BaseURL(), d)
	}
	return d, resp, err
}

// FindByCreateKey lists the project's devices that carry a create key, other
// than those being deleted. Finding none does not prove that none will appear.
func (s *DeviceService) FindByCreateKey(ctx context.Context, projectID, key string) ([]*Device, error) {
	if err := checkCreateKey(key); err != nil {
		return nil, err
	}
	var found []*Device
	for d, err := range s.All(ctx, projectID, &DeviceListOptions{Tag: createKeyPrefix + key}) {
		if err != nil {
			return nil, err
		}
		if d.CreateKey == key && !d.leaving() {
			found = append(found, d)
		}
	}
	return found, nil
}
