package steadytf_test

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func TestSingleBlockIsOneObject(t *testing.T) {
	fields := steadytf.Fields{"ordered": {API: "item", Fields: item, Single: true}}
	require.NoError(t, fields.Check(nestedSchema))
	require.ErrorContains(t, steadytf.Fields{"list": {Fields: item, Single: true}}.Check(nestedSchema), "not a list block")

	one := attributes(t, `{"ordered": [{"name": "a", "uid": "1"}]}`)
	doc := map[string]any{"item": map[string]any{"itemName": "a", "uid": "1"}}
	require.Equal(t, doc, fields.ToAPI(one))
	require.Equal(t, one, fields.FromAPI(doc))

	none := attributes(t, `{"ordered": []}`)
	require.Empty(t, fields.ToAPI(none))
	require.Equal(t, none, fields.FromAPI(map[string]any{}))
	require.Equal(t, map[string]any{"item": drift.Unknown}, fields.ToAPI(steadytf.Attributes{"ordered": drift.Unknown}))
}

func TestStateNeverHoldsANullListOfBlocks(t *testing.T) {
	upgrader := steadytf.StateUpgraders(func(map[string]any) error { return nil })[0]
	resp := resource.UpgradeStateResponse{State: tfsdk.State{Schema: nestedSchema}}
	upgrader.StateUpgrader(t.Context(), resource.UpgradeStateRequest{RawState: &tfprotov6.RawState{JSON: []byte("{}")}}, &resp)
	require.Empty(t, resp.Diagnostics)
	state, err := steadytf.AttributesOf(resp.State.Raw)
	require.NoError(t, err)
	require.Equal(t, []any{}, state["ordered"])
	require.Nil(t, state["list"])
}
