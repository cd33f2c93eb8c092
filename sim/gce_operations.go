package sim

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"
)

type gceOperation struct {
	id, name, path, kind, requestID string
	location, target, targetID      string
	insertTime, endTime             time.Time

	done       bool
	failStatus int
}

var gceRequestID = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)

// once answers a repeated requestId with the operation that it first started.
func (g *GCE) once(write handler) handler {
	return func(c *call) reply {
		id := c.query.Get("requestId")
		if id != "" && (!gceRequestID.MatchString(id) || strings.Trim(id, "0-") == "") {
			return gceInvalid("requestId", id, "It must be a UUID, and not all zeros.")
		}
		if op := g.byRequestID[id]; op != nil {
			c.fault = NoEffect // so that the log does not count it as applied
			return op.reply()
		}
		return write(c)
	}
}

// operate starts an operation on a resource, which takes effect when it ends.
func (g *GCE) operate(c *call, kind string, resource jsonObject, effect func()) reply {
	target := strings.TrimPrefix(jsonField[string](resource, "selfLink"), gceLinks)
	if c.fault == Busy || g.busy[target] {
		return gceError(http.StatusBadRequest, "resourceNotReady", fmt.Sprintf("The resource '%s' is not ready", target))
	}
	segments := strings.Split(target, "/")
	op := &gceOperation{
		id: g.newID(), name: "operation-" + g.s.uuid(), kind: kind, requestID: c.query.Get("requestId"), insertTime: g.s.now,
		location: strings.Join(segments[:len(segments)-2], "/"), target: target, targetID: jsonField[string](resource, "id"),
	}
	op.path = op.location + "/operations/" + op.name
	if c.fault == FailAsync {
		op.failStatus = cmp.Or(c.faultStatus, http.StatusServiceUnavailable)
	}
	g.operations[op.path], g.busy[target] = op, true
	if op.requestID != "" {
		g.byRequestID[op.requestID] = op
	}
	finish := func() {
		delete(g.busy, target)
		op.done = true
		op.endTime = g.s.now
		if op.failStatus == 0 {
			effect()
		}
	}
	if g.operationTime > 0 {
		g.s.after(g.operationTime, finish)
	} else {
		finish()
	}
	return op.reply()
}

func (g *GCE) getOperation(c *call) reply {
	if op := g.operations[g.path(c)]; op != nil {
		return op.reply()
	}
	return gceNotFound(g.path(c))
}

// waitForOperation answers at once, which the API may do with an operation that is still running.
func (g *GCE) waitForOperation(c *call) reply {
	path := strings.TrimSuffix(g.path(c), "/wait")
	op := g.operations[path]
	if op == nil {
		return gceNotFound(path)
	}
	c.fault = NoEffect // The log must not count this POST as applied.
	return op.reply()
}

func (op *gceOperation) reply() reply {
	body := jsonObject{
		"kind": "compute#operation", "name": op.name, "status": "RUNNING", "operationType": op.kind,
		"id": op.id, "targetId": op.targetID, "targetLink": gceLinks + op.target, "selfLink": gceLinks + op.path,
		"progress": 0, "insertTime": gceTime(op.insertTime), "startTime": gceTime(op.insertTime),
	}
	if strings.Contains(op.location, "/regions/") {
		body["region"] = gceLinks + op.location
	}
	if op.requestID != "" {
		body["clientOperationId"] = op.requestID
	}
	if op.done {
		body["status"] = "DONE"
		body["progress"] = 100
		body["endTime"] = gceTime(op.endTime)
	}
	if op.done && op.failStatus != 0 {
		code := "INTERNAL_ERROR"
		if op.failStatus < http.StatusInternalServerError {
			code = "INVALID_USAGE"
		}
		body["httpErrorStatusCode"], body["httpErrorMessage"] = op.failStatus, strings.ToUpper(http.StatusText(op.failStatus))
		body["error"] = jsonObject{"errors": []any{jsonObject{"code": code, "message": "The operation could not be completed."}}}
	}
	return reply{status: http.StatusOK, body: body}
}

func gceTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
