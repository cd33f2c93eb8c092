package lifecycle

import (
	"context"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/steady-sdk/steady/resilient"
)

// LogWaits returns a context whose calls tell Terraform's log what they are waiting for, and until when.
func LogWaits(ctx context.Context) context.Context {
	return resilient.WithNotices(ctx, func(n resilient.Notice) { tflog.Info(ctx, n.String()) })
}
