package provider

import (
	"encoding/json"
	"fmt"
	"strings"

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

// refuseLoss fails the plan of a replacement that would drop something. Terraform
// plans a replacement as an update and then as a create, and hands the notes of
// the first plan to the second. So this also covers a new name, and -replace.
func refuseLoss(c *steadytf.Call[*clients], advice string) error {
	lost := storedNotes(c).Lost
	if c.Prior != nil || len(lost) == 0 {
		return nil
	}
	return fmt.Errorf("the replacement would lack what the existing object has: %s.\n\n%s", strings.Join(lost, ", "), advice)
}
