package rest

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/steady-sdk/steady/resilient"
)

// logRequest writes one debug line per call. Headers, queries and bodies can
// hold secrets, so none of them is logged.
func (c *Client) logRequest(ctx context.Context, req *http.Request, start time.Time, resp *Response, err error) {
	if c.log == nil || !c.log.Enabled(ctx, slog.LevelDebug) {
		return
	}
	attrs := []slog.Attr{
		slog.String("method", req.Method),
		slog.String("host", req.URL.Host),
		slog.String("path", req.URL.EscapedPath()),
		slog.Duration("elapsed", time.Since(start)),
	}
	if resp != nil {
		attrs = append(attrs, slog.Int("status", resp.StatusCode), slog.String("request_id", Printable(resp.RequestID)))
	} else if err != nil {
		attrs = append(attrs, slog.String("error", err.Error()))
	}
	c.log.LogAttrs(ctx, slog.LevelDebug, "request", attrs...)
}

// waitLogger returns a hook that writes one debug line for each pause, or nil if there is no logger.
func waitLogger(log *slog.Logger) func(context.Context, resilient.Wait) {
	if log == nil {
		return nil
	}
	return func(ctx context.Context, wait resilient.Wait) {
		log.LogAttrs(ctx, slog.LevelDebug, "wait", slog.String("method", wait.Method), slog.String("url", wait.URL),
			slog.String("reason", string(wait.Reason)), slog.Duration("duration", wait.Duration))
	}
}
