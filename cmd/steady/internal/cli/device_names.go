package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
)

func isHostname(word string) bool { return !input.IsUUID(word) }

// deviceFinder returns a function that turns any of the words, each an id or a
// hostname, into an id. If there are hostnames it lists the project, once for them all.
func (a *app) deviceFinder(ctx context.Context, words ...string) (func(word string) (string, error), error) {
	_, noProject := a.projectID()
	if noProject != nil || !slices.ContainsFunc(words, isHostname) {
		return func(word string) (string, error) { return word, nil }, nil
	}
	devices := map[string][]*steady.Device{}
	err := a.eachDevice(ctx, deviceFilter{}, func(d *steady.Device) {
		for _, key := range slices.Compact([]string{strings.ToLower(d.Hostname), strings.ToLower(d.ID)}) {
			devices[key] = append(devices[key], d)
		}
	})
	find := func(word string) (string, error) {
		matches := devices[strings.ToLower(word)]
		switch {
		case !isHostname(word):
			return word, nil
		case len(matches) == 0:
			return word, exitNotFound.errorf("the project has no device with that hostname")
		case len(matches) > 1:
			candidates := mapped(matches, func(d *steady.Device) string { return d.ID + " in " + d.Metro.Code })
			return word, &steady.AmbiguousNameError{Kind: "device", Name: word, Candidates: candidates}
		}
		return matches[0].ID, nil
	}
	return find, err
}

// readDevice reads a device by its id or hostname, past any cache.
func (a *app) readDevice(ctx context.Context, word string) (device *steady.Device, err error) {
	err = a.busy("Reading", func() error {
		find, err := a.deviceFinder(ctx, word)
		if err != nil {
			return err
		}
		id, err := find(word)
		if err != nil {
			return err
		}
		if err := reachable(a.client.Devices.Get(ctx, id, nil)); err != nil {
			return err
		}
		device, err = a.client.Devices.GetConsistent(ctx, id, nil)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("device %s: %w", word, a.withProjectHint(word, err))
	}
	return device, nil
}

// withProjectHint explains why a hostname was taken for an id.
func (a *app) withProjectHint(word string, err error) error {
	_, noProject := a.projectID()
	if noProject != nil && isHostname(word) && errors.Is(err, steady.ErrNotFound) {
		return fmt.Errorf("%w; to find a device by its hostname, pass --project or set METAL_PROJECT_ID", err)
	}
	return err
}
