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
	// listed is the operation as lists show it. They lag, as those of other resources do.
	listed history[jsonObject]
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
	op := g.newOperation(kind, resource)
	op.requestID = c.query.Get("requestId")
	if c.fault == FailAsync {
		op.failStatus = cmp.Or(c.faultStatus, http.StatusServiceUnavailable)
	}
	g.busy[target] = true
	op.publish(g.s)
	if op.requestID != "" {
		g.byRequestID[op.requestID] = op
	}
	finish := func() {
		delete(g.busy, target)
		op.finish(g.s)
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

func (g *GCE) newOperation(kind string, resource jsonObject) *gceOperation {
	target := strings.TrimPrefix(jsonField[string](resource, "selfLink"), gceLinks)
	segments := strings.Split(target, "/")
	op := &gceOperation{
		id: g.newID(), name: "operation-" + g.s.uuid(), kind: kind, insertTime: g.s.now,
		location: strings.Join(segments[:max(len(segments)-2, 0)], "/"), target: target, targetID: jsonField[string](resource, "id"),
	}
	op.path = op.location + "/operations/" + op.name
	g.operations[op.path] = op
	return op
}

func (op *gceOperation) publish(s *Server) { op.listed.set(s, op.render()) }

func (op *gceOperation) finish(s *Server) {
	op.done = true
	op.endTime = s.now
	op.publish(s)
}

// listOperations answers with a page of a location's operations, in the order of their names.
func (g *GCE) listOperations(c *call) reply {
	listed := jsonStore{}
	for path, op := range g.operations {
		listed[path] = &op.listed
	}
	return g.listPage(c, listed, "operationList", g.path(c)+"/*", func(items []jsonObject) any { return items })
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

func (op *gceOperation) reply() reply { return reply{status: http.StatusOK, body: op.render()} }

func (op *gceOperation) render() jsonObject {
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
	return body
}

func gceTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z07:00") }
