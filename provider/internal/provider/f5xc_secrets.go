package provider

import (
	"fmt"
	"strings"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// clearSecret is the object whose url holds a secret that is not encrypted.
const clearSecret = "clear_secret_info"

// fillSecrets gives each clear secret that the configuration leaves null the url in the state,
// because Terraform writes null for it in a generated configuration. It changes c.Config,
// and returns the blocks that it has filled.
func (o f5xcObject) fillSecrets(c *steadytf.Call[*clients]) (filled []f5xcField) {
	o.root().eachBlock(c.Config, c.Prior, func(f f5xcField, config, prior map[string]any) {
		if f.name == clearSecret && config["url"] == nil {
			config["url"] = prior["url"]
			filled = append(filled, f)
		}
	})
	return filled
}

// checkFilledSecrets refuses a change around a secret that came from the state.
// Secrets are matched by position, so the change could send one to the wrong place.
func checkFilledSecrets(filled []f5xcField, changes drift.Plan) error {
	for _, f := range filled {
		if changes.Changed(f.topName()) {
			return &drift.PathError{
				Path: drift.Path{"spec", f.topName()},
				Err:  fmt.Errorf("%s.url is required: it can be left out only while the object has it, and %s does not change", f.path, f.topName()),
			}
		}
	}
	return nil
}

// checkUnmasked refuses to write the mask in place of a secret, as ignore_changes could after a refresh.
func checkUnmasked(document string) error {
	if strings.Contains(document, fmt.Sprintf(`"url":%q`, drift.Masked)) {
		return fmt.Errorf("%s holds a masked secret: set the real one, and do not name %[1]s in ignore_changes", specJSON)
	}
	return nil
}

func maskSecrets(v any, priorText string) any {
	return mapObjects(v, func(_ int, object map[string]any) any {
		masked := make(map[string]any, len(object))
		for name, value := range object {
			masked[name] = maskSecrets(value, priorText)
		}
		info := objectAt(masked[clearSecret], 0)
		if url, ok := info["url"].(string); ok && !strings.Contains(priorText, url) {
			info["url"] = drift.Masked
		}
		return masked
	})
}
