package steadysdkv2

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/steady-sdk/steady/drift"
)

// SetStateUpgraders sets a resource's SchemaVersion to len(steps), and gives it an
// upgrader from every earlier version, where steps[i] turns version i into i+1.
// No old schema is needed. State from before Terraform 0.12, which is not JSON,
// is first read by the current schema.
func SetStateUpgraders(r *schema.Resource, steps ...drift.Step) {
	r.SchemaVersion = len(steps)
	r.UseJSONNumber = true // Otherwise a large number would be rounded on its way to a step.
	r.StateUpgraders = nil
	stateType := r.CoreConfigSchema().ImpliedType()
	for version, step := range steps {
		r.StateUpgraders = append(r.StateUpgraders, schema.StateUpgrader{
			Version: version,
			Type:    stateType,
			Upgrade: func(_ context.Context, state map[string]any, _ any) (map[string]any, error) {
				return upgrade(state, step)
			},
		})
	}
}

func upgrade(state map[string]any, step drift.Step) (map[string]any, error) {
	before, err := json.Marshal(state)
	if err != nil {
		return nil, err
	}
	after, err := drift.Upgrade(before, 0, step)
	if err != nil {
		return nil, err
	}
	doc, err := drift.Document(after)
	upgraded, _ := doc.(map[string]any)
	return upgraded, err
}
