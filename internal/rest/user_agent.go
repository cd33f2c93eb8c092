package rest

import (
	"context"
	"strings"
)

type agentKey struct{}

// ContextWithUserAgent adds product to the User-Agent of requests made with the returned context.
func ContextWithUserAgent(ctx context.Context, product string) context.Context {
	return context.WithValue(ctx, agentKey{}, joinAgents(contextAgent(ctx), product))
}

func contextAgent(ctx context.Context) string {
	s, _ := ctx.Value(agentKey{}).(string)
	return s
}

// joinAgents appends more, unless it is there already.
func joinAgents(agent, more string) string {
	more = strings.TrimSpace(more)
	if more == "" || strings.Contains(" "+agent+" ", " "+more+" ") {
		return agent
	}
	return strings.TrimSpace(agent + " " + more)
}
