package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func device() steadytf.Resource[*clients] {
	s := schemas{
		"id":               text(computed, "The device's id."),
		"project_id":       parent(required, "The project's id."),
		"plan":             text(required, "A slug, such as `c3.small.x86`. Another plan forces a replacement.", slug),
		"metro":            text(required, "A code, such as `da`, in either case. Another metro forces a replacement.", slug),
		"operating_system": text(required, "A slug, such as `ubuntu_24_04`. Another one forces a replacement.", slug),
		"hostname":         text(defaulted, "Default: the server's choice."),
		"description":      text(optional, "Free text."),
		"tags":             textSet("The device's tags."),
		"billing_cycle":    text(defaulted, "Such as `hourly`. Default: the server's choice."),
		"user_data":        secret(optional, "Read by the operating system at its first boot."),
		"locked":           flag(defaulted, "A locked device cannot be deleted. Default `false`."),
		"network_type":     text(optional, "Always an error, which shows the `steady_device_network_type` to write instead.", notOnDevice),
		"state":            text(computed, "Such as `active`."),
		"root_password":    secret(computed, "The API shows it for the first 24 hours."),
	}
	maps.Copy(s, addressSchema("as last read. A layer-2 network type takes it away."))
	return steadytf.Resource[*clients]{
		Name: "device",
		Schema: schema.Schema{
			MarkdownDescription: "A bare-metal server. Creating it waits until it is active. It starts as `layer3`: see `steady_device_network_type`. " +
				"A `moved` block takes over a `packet_device`, a `metal_device` or an `equinix_metal_device`." +
				importedBy("its id, or by `PROJECT_ID/HOSTNAME`"),
			Attributes: s,
		},
		Ready: needs(metalAPI),
		Poll:  pollPolicy,
		Fields: steadytf.FixedFields(steadytf.Fields{
			"plan": {}, "metro": {}, "operating_system": {}, "hostname": {}, "description": {}, "tags": {},
			"billing_cycle": {}, "user_data": {API: "userdata"}, "locked": {Default: false},
		}),
		Rules:   steadytf.FixedRules[*clients](steady.DeviceDrift()),
		Parents: []string{"project_id"},
		Plan:    planDevice,
		Create:  createDevice,
		Find:    findDevicesByKey,
		Resume:  awaitDevice,
		Read:    readDevice,
		Update:  updateDevice,
		Delete:  deleteDevice,
		Import:  idForms("id", "project_id/hostname"),
		Movers:  fromMetalProviders("device", fromMetalDevice),
	}
}

var uuidPattern = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)

var slug = stringCheck{"Not a slug", func(value string) string {
	if value == "" || uuidPattern.MatchString(value) {
		return "Give the short name, not the id. The API reports the name, so an id would force a replacement on every plan."
	}
	return ""
}}

var notOnDevice = stringCheck{"The network type is a resource of its own", func(value string) string {
	return fmt.Sprintf(`A failed conversion would taint the device. Remove network_type, and write this with the device's name for NAME:

  resource "steady_device_network_type" "NAME" {
    device_id = steady_device.NAME.id
    type      = %q
  }`, value)
}}

// managementAddresses are the attributes that hold a device's own addresses.
var managementAddresses = map[string]steady.IPRequest{
	"public_ipv4":  {AddressFamily: 4, Public: true},
	"private_ipv4": {AddressFamily: 4},
	"public_ipv6":  {AddressFamily: 6, Public: true},
}

func addressSchema(doc string) schemas {
	s := schemas{}
	for name := range managementAddresses {
		s[name] = text(computed, "The management address of this kind, "+doc)
	}
	return s
}

// withAddresses adds the device's management addresses to a.
func withAddresses(d *steady.Device, a steadytf.Attributes) steadytf.Attributes {
	for name, kind := range managementAddresses {
		a[name] = nil
		if i := slices.IndexFunc(d.IPAddresses, func(ip steady.IPAddress) bool {
			return ip.Management && ip.AddressFamily == kind.AddressFamily && ip.Public == kind.Public
		}); i >= 0 {
			a[name] = d.IPAddresses[i].Address
		}
	}
	return a
}

func foundDevice(c *steadytf.Call[*clients], d *steady.Device) *steadytf.Object {
	return &steadytf.Object{Document: d.Request(), Attributes: withAddresses(d, steadytf.Attributes{
		"id": d.ID, "project_id": cmp.Or(c.Text("project_id"), d.Project.ID), "state": string(d.State),
		"root_password": orNull(string(d.RootPassword)), "create_key": orNull(d.CreateKey),
	})}
}

func createDevice(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	var req steady.DeviceCreateRequest
	if err := c.Decode(&req); err != nil {
		return nil, err
	}
	storeNotes(c, notes{Unfinished: true})
	d, _, err := c.Client.Devices.Create(ctx, c.Text("project_id"), req)
	if d == nil {
		return nil, err
	}
	if err == nil {
		return waitUntilActive(ctx, c, d)
	}
	return foundDevice(c, d), err
}

// waitUntilActive returns the device beside any error, so that it is stored.
func waitUntilActive(ctx context.Context, c *steadytf.Call[*clients], d *steady.Device) (*steadytf.Object, error) {
	active, err := c.Client.Devices.WaitUntilActive(ctx, d.ID, nil)
	if err == nil {
		d = active
	} else if errors.Is(err, steady.ErrProvisionFailed) {
		d.State = steady.DeviceFailed
	}
	storeNotes(c, notes{Unfinished: err != nil})
	return foundDevice(c, d), err
}

func awaitDevice(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	d, err := liveDevice(ctx, c, c.Text("id"))
	if err != nil {
		return nil, err
	}
	return waitUntilActive(ctx, c, d)
}

// planDevice also finishes a create that was stopped: the update waits for the device, and one that has failed is replaced.
func planDevice(_ context.Context, c *steadytf.Call[*clients]) error {
	if c.Prior != nil && storedNotes(c).Unfinished {
		for _, name := range append(slices.Collect(maps.Keys(managementAddresses)), "state", "root_password") {
			c.Attributes[name] = drift.Unknown
		}
		if c.Prior.Text("state") == string(steady.DeviceFailed) {
			c.RequiresReplace = append(c.RequiresReplace, "state")
		}
	}
	return refuseLoss(c, "This resource has no argument for them. To replace the device without them, run `terraform taint` on it first.")
}

// vanished reports whether err is the 403 of a device that failed to provision
// and was taken out of its project. For any other device a 403 is an error.
func vanished(c *steadytf.Call[*clients], err error) bool {
	api, ok := errors.AsType[*steady.APIError](err)
	return ok && api.StatusCode == http.StatusForbidden && c.Text("state") == string(steady.DeviceFailed)
}

func findDevicesByKey(ctx context.Context, c *steadytf.Call[*clients], key string) ([]string, error) {
	matches, err := c.Client.Devices.FindByCreateKey(ctx, c.Text("project_id"), key)
	return idsOf(matches, func(match *steady.Device) string { return match.ID }), err
}

// deviceID looks the device up by its hostname after an import that gave no id.
func deviceID(ctx context.Context, c *steadytf.Call[*clients]) (string, error) {
	if id := c.Text("id"); id != "" {
		return id, nil
	}
	d, err := c.Client.Devices.FindByHostname(ctx, c.Text("project_id"), c.Text("hostname"))
	if err != nil {
		return "", err
	}
	return d.ID, nil
}

// liveDevice reads a device, and takes one that is being deleted for gone.
func liveDevice(ctx context.Context, c *steadytf.Call[*clients], id string) (*steady.Device, error) {
	d, err := c.Client.Devices.GetConsistent(ctx, id, nil)
	beingDeleted := err == nil && (d.State == steady.DeviceDeprovisioning || d.State == steady.DeviceDeleted)
	if beingDeleted || vanished(c, err) {
		return nil, steady.ErrNotFound
	}
	return d, err
}

func readDevice(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	id, err := deviceID(ctx, c)
	if err != nil {
		return nil, err
	}
	d, err := liveDevice(ctx, c, id)
	if err != nil {
		return nil, err
	}
	isReady := d.State == steady.DeviceActive || d.State == steady.DeviceInactive
	storeNotes(c, notes{Lost: unmodelledSettings(d), Unfinished: storedNotes(c).Unfinished && !isReady})
	return foundDevice(c, d), nil
}

// unmodelledSettings names what a device was ordered with that has no argument.
func unmodelledSettings(d *steady.Device) []string {
	var names []string
	for name, set := range map[string]bool{
		"customdata": len(d.CustomData) > 0, "ipxe_script_url": d.IPXEScriptURL != "", "always_pxe": d.AlwaysPXE,
		"spot_instance": d.SpotInstance, "hardware_reservation": d.HardwareReservation.ID != "", "termination_time": !d.TerminationTime.IsZero(),
	} {
		if set {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func updateDevice(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	var want steady.DeviceCreateRequest
	if err := c.Decode(&want); err != nil {
		return nil, err
	}
	if storedNotes(c).Unfinished {
		if _, err := awaitDevice(ctx, c); err != nil {
			return nil, err
		}
	}
	req := steady.DeviceUpdateRequest{Description: &want.Description, Tags: append([]string{}, want.Tags...), Locked: &want.Locked}
	for name, field := range map[string]**string{"hostname": &req.Hostname, "billing_cycle": &req.BillingCycle, "user_data": &req.UserData} {
		if c.Text(name) != c.Prior.Text(name) {
			*field = new(c.Text(name))
		}
	}
	d, err := c.Client.Devices.UpdateAndWait(ctx, c.Text("id"), req)
	if err != nil {
		return nil, err
	}
	return foundDevice(c, d), nil
}

func deleteDevice(ctx context.Context, c *steadytf.Call[*clients]) error {
	err := c.Client.Devices.DeleteAndWait(ctx, c.Text("id"), nil, nil)
	if vanished(c, err) {
		return nil
	}
	return err
}
