package steadytf

import (
	"context"
	"log/slog"
	"maps"

	"github.com/hashicorp/terraform-plugin-log/tflog"
)

// Logger returns a logger for the SDK's WithLogger options. It writes to tflog,
// through the context of each call, so TF_LOG decides what is shown.
func Logger() *slog.Logger { return slog.New(handler{fields: map[string]any{}}) }

type handler struct {
	fields map[string]any
	prefix string
}

func (handler) Enabled(context.Context, slog.Level) bool { return true }

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	fields := maps.Clone(h.fields)
	for a := range r.Attrs {
		addField(fields, h.prefix, a)
	}
	log := tflog.Debug
	switch {
	case r.Level >= slog.LevelError:
		log = tflog.Error
	case r.Level >= slog.LevelWarn:
		log = tflog.Warn
	case r.Level >= slog.LevelInfo:
		log = tflog.Info
	}
	log(ctx, r.Message, fields)
	return nil
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.fields = maps.Clone(h.fields)
	for _, a := range attrs {
		addField(h.fields, h.prefix, a)
	}
	return h
}

func (h handler) WithGroup(name string) slog.Handler {
	h.prefix += name + "."
	return h
}

func addField(fields map[string]any, prefix string, a slog.Attr) {
	v := a.Value.Resolve()
	if v.Kind() != slog.KindGroup {
		fields[prefix+a.Key] = v.String()
		return
	}
	if a.Key != "" {
		prefix += a.Key + "."
	}
	for _, child := range v.Group() {
		addField(fields, prefix, child)
	}
}
