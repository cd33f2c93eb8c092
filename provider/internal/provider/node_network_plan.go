package provider

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/provider/internal/lifecycle"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// dryRun is what a conversion would do to the node as it is now.
type dryRun struct {
	nodeID string // It is empty if the node was not found.
	steps  []ironic.Step
	// planned is false if the conversion could not be tried, or would be refused.
	planned bool
}

func planNodeNetwork(ctx context.Context, c *steadytf.Call[*clients]) error {
	planUnsetNodeArguments(c)
	run, err := tryConversion(ctx, c)
	if isRefusal(err) || lifecycle.IsGone(err) {
		// This is no error, because the same apply may yet deploy the node or create a network.
		c.Diagnostics.AddWarning("The node cannot be converted as it is now", inArgumentNames(err).Error())
	} else if err != nil {
		return err
	}
	if c.Prior == nil {
		warnOfSteps(c, run.steps, false)
		return nil
	}
	if c.Config["node"] != c.Prior["node"] && run.nodeID != c.Prior.Text("id") {
		c.RequiresReplace = append(c.RequiresReplace, "node")
		return nil
	}
	c.Attributes["node"] = c.Prior["node"] // At most it is spelt in another way.

	// Only a first plan may keep another spelling: see refreshedObjects in steadytf.
	asStored := sameNodeArguments(c)
	respelled := run.planned && c.Refreshed && mayKeepNodeState(c)
	if len(run.steps) == 0 && (asStored || respelled) {
		maps.Copy(c.Attributes, c.Prior)
		return nil
	}
	// This plans an update even if no argument differs, as when only the last steps of a conversion are left.
	c.Attributes["ports"] = drift.Unknown
	c.Attributes["management_addresses"] = drift.Unknown
	if c.Attributes["management_network"] == c.Prior["management_network"] && len(texts(c.Prior["management_addresses"])) > 0 {
		c.Attributes["management_addresses"] = c.Prior["management_addresses"]
	}
	warnOfSteps(c, run.steps, asStored)
	return nil
}

// planUnsetNodeArguments plans the arguments that the configuration leaves out. They
// are all computed, because only then can the plan keep what an import has stored.
func planUnsetNodeArguments(c *steadytf.Call[*clients]) {
	defaults := steadytf.Attributes{
		"vlans": map[string]any{}, "native_vlans": map[string]any{}, "management_network": drift.Unknown, "bond_mode": drift.Unknown,
	}
	for _, name := range nodePermissions() {
		defaults[name] = false
	}
	for _, name := range []string{"management_network", "bond_mode"} {
		// Only another type can give the node a management port or a bond that it did not have.
		if c.Prior != nil && (c.Prior[name] != nil || c.Config["type"] == c.Prior["type"]) {
			defaults[name] = c.Prior[name]
		}
	}
	for name, v := range defaults {
		if c.Config[name] == nil {
			c.Attributes[name] = v
		}
	}
}

func tryConversion(ctx context.Context, c *steadytf.Call[*clients]) (dryRun, error) {
	var run dryRun
	if c.Client.unusable[openStackAPI] != nil || c.Config["node"] == drift.Unknown {
		return run, nil
	}
	node, err := configuredNode(ctx, c)
	if err != nil {
		return run, err
	}
	run.nodeID = node.ID
	isAnotherNode := c.Prior != nil && node.ID != c.Prior.Text("id") // Terraform then asks again, for a create.
	if isAnotherNode || !steadytf.Known(c.Config) {
		return run, nil
	}
	opts, err := nodeConversion(c, node)
	if err != nil {
		return run, err
	}
	opts.DryRun = true
	conversion, err := c.Client.ironic.Nodes.ConvertNetworkType(ctx, node.ID, steady.NetworkType(c.Config.Text("type")), opts)
	run.steps, run.planned = conversion.Remaining, err == nil
	return run, err
}

// isRefusal reports whether the SDK refused a call for what it found of the node or the networks.
func isRefusal(err error) bool {
	invalid, ok := errors.AsType[*steady.ValidationError](err)
	return ok && invalid.Field != "credentials"
}

func sameNodeArguments(c *steadytf.Call[*clients]) bool {
	for name, v := range c.Attributes {
		isResult := name == "id" || name == "ports" || name == "management_addresses"
		isNewerThanState := v == false && c.Config[name] == nil && c.Prior[name] == nil
		if !isResult && !isNewerThanState && !reflect.DeepEqual(v, c.Prior[name]) {
			return false
		}
	}
	return true
}

// mayKeepNodeState reports whether Terraform accepts the prior state as the plan. It never takes null for a configured value.
func mayKeepNodeState(c *steadytf.Call[*clients]) bool {
	for name, v := range c.Config {
		if v != nil && c.Prior[name] == nil {
			return false
		}
	}
	return reflect.DeepEqual(c.Config["timeouts"], c.Prior["timeouts"])
}

// warnOfSteps lists a conversion's steps if one takes a link down, or if the plan does not show why they are needed.
func warnOfSteps(c *steadytf.Call[*clients], steps []ironic.Step, unexplained bool) {
	var sentences []string
	for _, step := range steps {
		sentences = append(sentences, step.String())
	}
	switch {
	case slices.ContainsFunc(steps, func(s ironic.Step) bool { return s.DropsLink }):
		warn(c, "A link of the node will go down", "", sentences)
	case unexplained:
		warn(c, "The node's conversion is not finished", "", sentences)
	}
}
