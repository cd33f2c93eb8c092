package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
)

// exit is one way for a run to end. Its code and name are released for good.
type exit struct {
	code          int
	name, meaning string
}

var (
	exitOK           = exit{0, "ok", "done, nothing to do, or a dry run"}
	exitFailed       = exit{1, "failed", "any other failure, or devices or nodes failed in different ways"}
	exitInvalid      = exit{2, "invalid", "bad flags, environment or file, or an impossible change"}
	exitNotFound     = exit{3, "not_found", "the device, node, VLAN, NIC or group does not exist"}
	exitUnauthorized = exit{4, "unauthorized", "the API refused the credentials"}
	exitDeclined     = exit{5, "declined", "the plan was not confirmed, and nothing was changed"}
	exitUnfinished   = exit{6, "unfinished", "out of time, or a write is unconfirmed: run it again"}
	exitConflict     = exit{7, "conflict", "another writer is in the way, or the plan no longer holds"}
	exitDrift        = exit{8, "drift", "under --check, something differs from the file, or the audit lists a NIC"}
	exitInterrupted  = exit{130, "interrupted", "stopped by a signal: run it again"}

	exits = []exit{exitOK, exitFailed, exitInvalid, exitNotFound, exitUnauthorized, exitDeclined, exitUnfinished, exitConflict, exitDrift, exitInterrupted}
)

func exitCodeHelp() string {
	return strings.Join(mapped(exits, func(e exit) string { return fmt.Sprintf("  %-4d %s", e.code, e.meaning) }), "\n")
}

// exitError is an error that knows its exit.
type exitError struct {
	error
	exit exit
}

func (e exit) errorf(format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), e}
}

func invalidf(format string, args ...any) error { return exitInvalid.errorf(format, args...) }

func exitOf(err error) exit {
	if known, ok := errors.AsType[exitError](err); ok {
		return known.exit
	}
	if file, ok := errors.AsType[fileError](err); ok {
		if file.notFound {
			return exitNotFound
		}
		return exitInvalid
	}
	is := func(targets ...error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
	api, _ := errors.AsType[*steady.APIError](err)
	switch {
	case err == nil:
		return exitOK
	case is(steady.ErrConflict):
		return exitConflict
	case is(steady.ErrOutcomeUnknown, steady.ErrNotConverged, steady.ErrRateLimited, context.DeadlineExceeded):
		return exitUnfinished
	case is(steady.ErrInvalid):
		return exitInvalid
	case is(steady.ErrNotFound):
		return exitNotFound
	case api != nil && (api.StatusCode == http.StatusUnauthorized || api.StatusCode == http.StatusForbidden):
		return exitUnauthorized
	}
	return exitFailed
}

// optionsToFlags names flags where the SDK's errors name its options.
var optionsToFlags = strings.NewReplacer(
	"\n", "; ",
	"invalid IONOS user name or password", "invalid IONOS_USERNAME or IONOS_PASSWORD",
	"name the port in ConvertOptions.VLANs with no VLANs", "empty the port with --vlan PORT=",
	"in ConvertOptions.VLANs", "with --vlan", "to ConvertOptions.VLANs", "to --vlan",
	"in ConvertOptions.NativeVLANs", "with --native-vlan", "invalid NativeVLANs", "invalid --native-vlan",
	"set DetachVLANs", "pass --detach-vlans", "set ReleaseIPs", "pass --release-ips", "invalid ReleaseIPs: ", "",
	": wait for it with WaitUntilActive", "", ": clear NetworkFrozen with Devices.Update", "",
	"invalid ChangeBonds: ", "", "set ChangeBonds", "pass --change-bonds", "invalid DetachVLANs: ", "",
	"invalid DropLinks: ", "", "set DropLinks", "pass --drop-links", "set Rebind", "pass --rebind", "set Verify", "pass --verify",
	"invalid TrustDriver: ", "", "set TrustDriver", "pass --trust-driver", "invalid TrunkNovaPort: ", "", "set TrunkNovaPort", "pass --trunk-nova-port",
	"invalid AllowEmpty: ", "", "set AllowEmpty", "pass --allow-empty",
	"invalid VLANs", "invalid --vlan", "invalid ManagementNetwork", "invalid --management-network", "invalid BondMode", "invalid --bond-mode",
)

func explain(err error) string { return optionsToFlags.Replace(err.Error()) }

type errorJSON struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// errorDoc names the reason that ctx ended in place of the cancellation that it caused.
func errorDoc(ctx context.Context, err error) *errorJSON {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled) || (ctx.Err() != nil && errors.Is(err, context.Cause(ctx))):
		err = stopped(ctx)
	}
	return &errorJSON{exitOf(err).name, explain(err)}
}

// stopped says why ctx has ended.
func stopped(ctx context.Context) error {
	if errors.Is(context.Cause(ctx), errTimedOut) {
		return exitUnfinished.errorf("%w", errTimedOut)
	}
	return exitInterrupted.errorf("interrupted")
}

// finish reports how the command ended, and returns the exit code.
func (a *app) finish(ctx context.Context, cmd *cobra.Command, err error) int {
	switch {
	case err == nil:
	case !a.started:
		a.json = a.json || slices.Contains(a.Args, "--json") // parsing may have stopped short of it
		err = invalidf("%w (see \"%s --help\")", err, cmd.CommandPath())
	case ctx.Err() != nil:
		err = stopped(ctx)
	}
	if err != nil {
		a.reportError(err)
	}
	a.concludeChange(cmd)
	var encodeErr error
	if a.json && len(a.doc) > 0 {
		encodeErr = a.Stdout.JSON(a.doc)
	}
	outputErr := errors.Join(encodeErr, a.Stdout.Err())
	if outputErr != nil && err == nil {
		a.Stderr.Linef("steady: writing the output: %v", outputErr)
		return exitFailed.code
	}
	return exitOf(err).code
}

func (a *app) reportError(err error) {
	message := explain(err)
	a.doc["error"] = &errorJSON{exitOf(err).name, message}
	if file, ok := errors.AsType[fileError](err); ok {
		a.doc["faults"] = file.docs()
		if len(file.faults) > 1 {
			a.Stderr.Lines(file.lines()...)
			message = fmt.Sprintf("%s has %d faults", file.label, len(file.faults))
		}
	}
	a.Stderr.Linef("steady: %s%s", message, when(a.changedNothing(), ". Nothing was changed."))
}
