package steady

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// FindByCreateKey lists the project's devices that carry a create key, other
// than those being deleted. Given the Key of an [OutcomeUnknownError], it waits
// until finding none proves that none will appear. With any other key it does not.
//
// Route: GET /projects/{id}/devices?tag=
func (s *DeviceService) FindByCreateKey(ctx context.Context, projectID, key string) ([]*Device, error) {
	if err := metal.CheckCreateKey(key); err != nil {
		return nil, err
	}
	return resilient.FindByKey(ctx, s.api.GivenPoll, key, func(ctx context.Context, key string) ([]*Device, error) {
		found, err := rest.Collect(s.All(ctx, projectID, &DeviceListOptions{Tag: metal.CreateKeyPrefix + key}))
		return slices.DeleteFunc(found, (*Device).isBeingDeleted), err
	})
}

// FindByHostname returns the project's device with exactly this hostname. Devices
// that are being deleted do not count. The error matches [ErrNotFound] if there
// is none, and is an [*AmbiguousNameError] if there are several.
//
// Route: GET /projects/{id}/devices?hostname=
func (s *DeviceService) FindByHostname(ctx context.Context, projectID, hostname string) (*Device, error) {
	if err := s.api.Ready("project id", projectID); err != nil {
		return nil, err
	}
	if strings.TrimSpace(hostname) == "" {
		return nil, rest.Invalid("hostname", "it is empty")
	}
	return metal.FindByName(ctx, s.api, hostnameKey(projectID, hostname), func(ctx context.Context) (*Device, error) {
		found, err := rest.Collect(s.All(ctx, projectID, &DeviceListOptions{Hostname: hostname}))
		if err != nil {
			return nil, err
		}
		found = slices.DeleteFunc(found, func(d *Device) bool { return d.Hostname != hostname || d.isBeingDeleted() })
		return onlyMatch(found, "device", hostname, func(d *Device) string {
			return fmt.Sprintf("%s (%s in %s, %s)", d.ID, d.Plan.Slug, d.Metro.Code, d.State)
		})
	})
}

func hostnameKey(projectID, hostname string) string {
	return "device " + metal.CanonicalID(projectID) + " " + hostname
}
