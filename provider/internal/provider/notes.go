package provider

import (
	"encoding/json"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// notes is what a resource keeps in Terraform's private state.
type notes struct {
	// Exists is set by the plan of an object that exists, which tells a replacement from a first create.
	Exists bool `json:"exists,omitempty"`
	// Lost names what the object holds and a replacement would lack.
	Lost []string `json:"lost,omitempty"`
	// Asked is the document that the configuration last asked for. It is nil for an object that was made elsewhere.
	Asked json.RawMessage `json:"asked,omitempty"`
	// Held is the document that was last read, for an object that was made elsewhere.
	Held json.RawMessage `json:"held,omitempty"`
	// InputOnly is the field of that name of the template in Held, whose JSON lacks it.
	InputOnly map[string]string `json:"input_only,omitempty"`
	// Unlisted are the settings in the last read of an F5 object that the schema lacks.
	Unlisted []drift.Path `json:"unlisted,omitempty"`
	// Unfinished says that the create of a device was stopped before it became active.
	Unfinished bool `json:"unfinished,omitempty"`
	// Failed says that the create of a rule has FAILED, so that it is listed and has no effect.
	Failed bool `json:"failed,omitempty"`
}

func storedNotes(c *steadytf.Call[*clients]) notes {
	var n notes
	_ = json.Unmarshal(c.Private, &n) // An object with no notes has no JSON.
	return n
}

func storeNotes(c *steadytf.Call[*clients], n notes) {
	c.Private, _ = json.Marshal(n) // It holds only plain values and JSON.
	if string(c.Private) == "{}" {
		c.Private = nil
	}
}
