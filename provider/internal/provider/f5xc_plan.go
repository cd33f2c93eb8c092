package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// plan plans the spec's arguments and blocks. Package steadytf has planned the metadata.
func (o f5xcObject) plan(ctx context.Context, c *steadytf.Call[*clients]) error {
	if err := refuseLoss(c, "Set each of these in "+specJSON+", or remove it from the object first."); err != nil {
		return err
	}
	filled := o.fillSecrets(c)
	config, configErr := o.specOf(c.Config)
	stored, storedErr := o.specOf(c.Prior)
	if err := cmp.Or(configErr, storedErr, o.checkWeights(c)); err != nil {
		return err
	}
	changes, err := o.rules(c.Config.Text("namespace")).Diff(ctx, o.request(config, stored), stored.all())
	if err != nil {
		return err
	}
	if err := checkFilledSecrets(filled, changes); err != nil {
		return err
	}
	n := storedNotes(c)
	n.Lost = keptPaths(n.Unlisted, config, stored)
	storeNotes(c, n)

	// The state's spelling can stand only if nothing at all changes, because the final plan of an update must agree with the first.
	if changes.Action == drift.None && c.Refreshed && steadytf.Known(c.Config) {
		respelled := o.planned(c, config, stored, true)
		if reflect.DeepEqual(respelled, c.Prior) {
			c.Attributes = respelled
			return nil
		}
	}
	c.Attributes = o.planned(c, config, stored, false)
	return nil
}

// keptPaths names the unlisted settings that an update keeps, though the configuration does not set them.
func keptPaths(unlisted []drift.Path, config, stored f5xcSpec) []string {
	var names []string
	for _, at := range unlisted {
		top := at[0]
		inDocument := hasKey(config.document, top) || hasKey(stored.document, top)
		goesWithItsBlock := len(at) > 1 && config.typed[top] == nil
		if !inDocument && !goesWithItsBlock {
			names = append(names, at.String())
		}
	}
	return names
}

// checkWeights refuses to switch one of several pools off by leaving its weight out, which the API takes for 0.
func (o f5xcObject) checkWeights(c *steadytf.Call[*clients]) error {
	var faults []error
	check := func(parent f5xcField, config, prior map[string]any) {
		for _, f := range parent.children() {
			if f.Field("weight") == nil {
				continue
			}
			for _, name := range poolsLosingTheirWeight(objects(config[f.name]), objects(prior[f.name])) {
				faults = append(faults, &drift.PathError{
					Path: drift.Path{"spec", f.topName()},
					Err:  fmt.Errorf("without a weight, %s would get no more traffic from %s: set its weight, to 0 if you mean that", name, f.path),
				})
			}
		}
	}
	check(o.root(), c.Config, c.Prior)
	o.root().eachBlock(c.Config, c.Prior, check)
	return errors.Join(faults...)
}

func poolsLosingTheirWeight(config, prior []steadytf.Attributes) []string {
	if len(config) < 2 {
		return nil // The weight of a single pool has no effect.
	}
	nameOf := func(entry steadytf.Attributes) string {
		return cmp.Or(asObject(objectAt(entry["pool"], 0)).Text("name"), asObject(objectAt(entry["cluster"], 0)).Text("name"))
	}
	var names []string
	for _, entry := range config {
		hadWeight := func(old steadytf.Attributes) bool { return nameOf(old) == nameOf(entry) && integer(old["weight"]) > 0 }
		if entry["weight"] == nil && slices.ContainsFunc(prior, hadWeight) {
			names = append(names, nameOf(entry))
		}
	}
	return names
}

// planned returns the whole plan. With keepSpelling, a configured value gives way to the one in the state.
func (o f5xcObject) planned(c *steadytf.Call[*clients], config, stored f5xcSpec, keepSpelling bool) steadytf.Attributes {
	p := f5xcPlanner{namespace: c.Config["namespace"], tenants: map[f5xcTarget]any{}, keepSpelling: keepSpelling}
	o.root().eachBlock(c.Prior, nil, func(f f5xcField, block, _ map[string]any) {
		if f.is(f5xc.TypeReference) {
			p.tenants[p.target(f, block)] = block["tenant"]
		}
	})
	planned := maps.Clone(c.Attributes)
	maps.Copy(planned, p.block(o.root(), c.Config, c.Prior, config.all()))
	for _, f := range o.root().children() {
		switch {
		case f.isBlock() || c.Config[f.name] != nil:
		case c.Config[specJSON] == drift.Unknown:
			planned[f.name] = drift.Unknown
		case hasKey(config.document, f.name):
			planned[f.name] = nil
		}
	}

	planned[specJSON] = c.Config[specJSON]
	bothEmpty := c.Config[specJSON] == nil && len(stored.document) == 0
	// A null may remove a field that the state knows nothing of.
	isRespelled := keepSpelling && len(config.document) > 0 && len(stored.document) > 0 && !holdsNull(config.document)
	if bothEmpty || isRespelled {
		planned[specJSON] = c.Prior[specJSON]
	}
	return planned
}

func holdsNull(v any) bool {
	switch v := v.(type) {
	case []any:
		return slices.ContainsFunc(v, holdsNull)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(v)), holdsNull)
	}
	return v == nil
}

// f5xcPlanner gives a value to each argument that a configuration leaves out.
type f5xcPlanner struct {
	namespace any
	// tenants holds the tenant of each reference in the state, so that it follows a reference that moves.
	tenants      map[f5xcTarget]any
	keepSpelling bool
}

// f5xcTarget is the object that a reference names.
type f5xcTarget struct{ kind, namespace, name any }

func (p f5xcPlanner) target(f f5xcField, reference map[string]any) f5xcTarget {
	namespace := reference["namespace"]
	if namespace == nil || namespace == "" {
		namespace = p.namespace
	}
	return f5xcTarget{kind: f.kind(), namespace: namespace, name: reference["name"]}
}

// block plans one block. prior is the one that the state has in its place, and spec is the API's form of config.
func (p f5xcPlanner) block(f f5xcField, config, prior, spec map[string]any) map[string]any {
	planned := map[string]any{}
	for _, child := range f.children() {
		given, before := config[child.name], prior[child.name]
		switch {
		case child.isBlock():
			planned[child.name] = mapObjects(given, func(i int, block map[string]any) any {
				return p.block(child, block, objectAt(before, i), child.toSpec(block))
			})
		case given == nil:
			planned[child.name] = child.leftOut(before, spec)
		case p.keepSpelling && before != nil:
			planned[child.name] = before
		default:
			planned[child.name] = given
		}
	}
	if f.is(f5xc.TypeReference) {
		p.completeReference(f, planned, config, prior)
	}
	return planned
}

func (p f5xcPlanner) completeReference(f f5xcField, planned, config, prior map[string]any) {
	planned["kind"] = f.kind()
	if config["namespace"] == nil && prior["namespace"] != "" {
		planned["namespace"] = p.namespace
	}
	if config["tenant"] != nil {
		return
	}
	target := p.target(f, config)
	tenant := p.tenants[target]
	if target == p.target(f, prior) {
		tenant = prior["tenant"]
	}
	if tenant == nil {
		tenant = drift.Unknown
	}
	planned["tenant"] = tenant
}

// leftOut plans an argument that the configuration leaves out. Its value in the
// state stays if that means the same, beside what spec sets in the same object.
func (f f5xcField) leftOut(before any, spec map[string]any) any {
	siblings := f.siblings(spec)
	isDefaultMember := before == true && f.isDefaultMember()
	switch {
	case (isDefaultMember || f.zeroSelects()) && slices.Contains(siblings, drift.Unknown):
		return drift.Unknown
	case isDefaultMember && len(siblings) == 0, before != nil && f.specValue(before) == nil:
		return before
	}
	return f.unsetValue(spec)
}
