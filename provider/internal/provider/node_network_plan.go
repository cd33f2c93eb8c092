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
	"github.com/steady-sdk/steady/provider/steadytf"
)

// dryRun is what a conversion would do to the node as it is now.
type dryRun struct {
	nodeID string // It is empty if the node was not found.
	steps  []ironic.Step
	// planned is false if the conversion could not be tried, or would be refused.
	planned bool
}

func planNodeNetwork(ctx context.Context, c *call) error {
	planUnsetNodeArguments(c)
	run, err := tryConversion(ctx, c)
	if isRefusal(err) || isGone(err) {
		// This is no error, because the same apply may yet deploy the node or create a network.
		c.diags.AddWarning("The node cannot be converted as it is now", inArgumentNames(err).Error())
	} else if err != nil {
		return err
	}
	if c.creating {
		warnOfSteps(c, run.steps, false)
		return nil
	}
	if c.config["node"] != c.prior["node"] && run.nodeID != c.prior.Text("id") {
		*c.requiresReplace = append(*c.requiresReplace, "node")
		return nil
	}

	// Only a first plan may keep another spelling: see refreshedObjects in steadytf.
	asStored := sameNodeArguments(c)
	respelled := run.planned && c.firstPlan && mayKeepNodeState(c)
	if len(run.steps) == 0 && (asStored || respelled) {
		maps.Copy(c.attributes, c.prior)
		return nil
	}
	// This plans an update even if no argument differs, as when only the last steps of a conversion are left.
	c.attributes["ports"] = drift.Unknown
	c.attributes["management_addresses"] = drift.Unknown
	if c.attributes["management_network"] == c.prior["management_network"] && len(texts(c.prior["management_addresses"])) > 0 {
		c.attributes["management_addresses"] = c.prior["management_addresses"]
	}
	warnOfSteps(c, run.steps, asStored)
	return nil
}

// planUnsetNodeArguments plans the arguments that the configuration leaves out. They
// are all computed, because only then can the plan keep what an import has stored.
func planUnsetNodeArguments(c *call) {
	defaults := attributes{
		"vlans": map[string]any{}, "native_vlans": map[string]any{}, "management_network": drift.Unknown, "bond_mode": drift.Unknown,
	}
	for _, name := range nodePermissions() {
		defaults[name] = false
	}
	for _, name := range []string{"management_network", "bond_mode"} {
		// Only another type can give the node a management port or a bond that it did not have.
		if !c.creating && (c.prior[name] != nil || c.config["type"] == c.prior["type"]) {
			defaults[name] = c.prior[name]
		}
	}
	for name, v := range defaults {
		if c.config[name] == nil {
			c.attributes[name] = v
		}
	}
}

func tryConversion(ctx context.Context, c *call) (dryRun, error) {
	var run dryRun
	if c.unusable[openStackAPI] != nil || c.config["node"] == drift.Unknown {
		return run, nil
	}
	node, err := configuredNode(ctx, c)
	if err != nil {
		return run, err
	}
	run.nodeID = node.ID
	isAnotherNode := !c.creating && node.ID != c.prior.Text("id") // Terraform then asks again, for a create.
	if isAnotherNode || !steadytf.Known(c.config) {
		return run, nil
	}
	opts, err := nodeConversion(c, node)
	if err != nil {
		return run, err
	}
	opts.DryRun = true
	conversion, err := c.ironic.Nodes.ConvertNetworkType(ctx, node.ID, steady.NetworkType(c.config.Text("type")), opts)
	run.steps, run.planned = conversion.Remaining, err == nil
	return run, err
}

// isRefusal reports whether the SDK refused a call for what it found of the node or the networks.
func isRefusal(err error) bool {
	invalid, ok := errors.AsType[*steady.ValidationError](err)
	return ok && invalid.Field != "credentials"
}

func sameNodeArguments(c *call) bool {
	for name, v := range c.attributes {
		isResult := name == "id" || name == "ports" || name == "management_addresses"
		isNewerThanState := v == false && c.config[name] == nil && c.prior[name] == nil
		if !isResult && !isNewerThanState && !reflect.DeepEqual(v, c.prior[name]) {
			return false
		}
	}
	return true
}

// mayKeepNodeState reports whether Terraform accepts the prior state as the plan. It never takes null for a configured value.
func mayKeepNodeState(c *call) bool {
	for name, v := range c.config {
		if v != nil && c.prior[name] == nil {
			return false
		}
	}
	return reflect.DeepEqual(c.config["timeouts"], c.prior["timeouts"])
}

// warnOfSteps lists a conversion's steps if one takes a link down, or if the plan does not show why they are needed.
func warnOfSteps(c *call, steps []ironic.Step, unexplained bool) {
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
