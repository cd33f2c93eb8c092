package cli

import (
	"fmt"

	"github.com/steady-sdk/steady"
)

type warningJSON struct {
	Code    string `json:"code"`
	Subject string `json:"subject,omitempty"`
	Message string `json:"message"`
}

// warn reports something that does not stop the command, on standard error and in the JSON.
func (a *app) warn(code, format string, args ...any) {
	a.warnAll([]steady.FirewallWarning{{Code: code, Message: fmt.Sprintf(format, args...)}})
}

// warnAll is [app.warn] for several. In the text, a message about many objects is given once.
func (a *app) warnAll(warnings []steady.FirewallWarning) {
	subjects := map[string][]string{}
	for _, w := range warnings {
		subjects[w.Message] = append(subjects[w.Message], w.Subject)
		earlier, _ := a.doc["warnings"].([]warningJSON)
		a.doc["warnings"] = append(earlier, warningJSON{w.Code, w.Subject, w.Message})
	}
	printed := map[string]bool{}
	for _, w := range warnings {
		switch all := subjects[w.Message]; {
		case len(all) < minGroup:
			a.Stderr.Linef("steady: warning: %s", w)
		case !printed[w.Message]:
			printed[w.Message] = true
			a.Stderr.Linef("steady: warning: %s: %s", someOf(all), w.Message)
		}
	}
}
