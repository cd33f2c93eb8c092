package steadytf

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/steady-sdk/steady/drift"
)

// StateUpgraders returns an upgrader from every earlier version of a schema
// whose Version is len(steps), where steps[i] turns version i into i+1. No old
// schema is needed, and attributes that the current one lacks are dropped.
func StateUpgraders(steps ...drift.Step) map[int64]resource.StateUpgrader {
	upgraders := map[int64]resource.StateUpgrader{}
	for from := range steps {
		upgraders[int64(from)] = resource.StateUpgrader{
			StateUpgrader: func(ctx context.Context, req resource.UpgradeStateRequest, resp *resource.UpgradeStateResponse) {
				if err := convertState(ctx, req.RawState, &resp.State, steps[from:]); err != nil {
					resp.Diagnostics.AddError("Cannot upgrade the state", err.Error())
				}
			},
		}
	}
	return upgraders
}

// StateMover lets a moved block take over resources of another type, such as
// "ionoscloud_firewall", by running all the steps on their state. It ignores the
// provider's address, which forks and mirrors change, and the schema's version.
func StateMover(sourceType string, steps ...drift.Step) resource.StateMover {
	return resource.StateMover{
		StateMover: func(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
			if req.SourceTypeName != sourceType {
				return
			}
			if err := convertState(ctx, req.SourceRawState, &resp.TargetState, steps); err != nil {
				resp.Diagnostics.AddError("Cannot take over the state of "+sourceType, err.Error())
			}
		},
	}
}

func convertState(ctx context.Context, old *tfprotov6.RawState, state *tfsdk.State, steps []drift.Step) error {
	if old == nil || old.JSON == nil {
		return errors.New("it is not JSON, so it predates Terraform 0.12: refresh it with the provider that wrote it")
	}
	text, err := drift.Upgrade(old.JSON, 0, steps...)
	if err != nil {
		return err
	}
	doc, err := drift.Document(text)
	if err != nil {
		return err
	}
	object, _ := doc.(map[string]any)
	return Attributes(object).store(ctx, state)
}
