package sim

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"
)

// ionosObject is a rule, NIC or group, whose properties P change only when a request finishes.
type ionosObject[P any] struct {
	id, kind, path string
	created        time.Time
	properties     P
	live           bool // in effect: made, and not deleted
	failed         bool // kept although its create failed
	pending        int  // requests that have not finished
	shown          history[ionosVersion[P]]
}

// ionosVersion is an object as a read shows it.
type ionosVersion[P any] struct {
	properties P
	state      string
	modified   time.Time
}

func (o *ionosObject[P]) version(s *Server) ionosVersion[P] {
	v := ionosVersion[P]{o.properties, "AVAILABLE", s.now}
	if o.pending > 0 {
		v.state = "BUSY"
	} else if o.failed {
		v.state = "FAILED"
	}
	return v
}

// seed puts the object in effect, and in sight of every read, at once.
func (o *ionosObject[P]) seed(s *Server) {
	o.live = true
	o.shown.seed(o.version(s))
}

// publish lets reads catch up with the object.
func (o *ionosObject[P]) publish(s *Server) {
	if o.live || o.failed {
		o.shown.set(s, o.version(s))
	} else {
		o.shown.remove(s)
	}
}

func (o *ionosObject[P]) render(c *ionosCall, v ionosVersion[P], properties ionosDoc) ionosDoc {
	const userID = "00000000-0000-4000-8000-000000000001"
	doc := c.reference(o.kind, o.path)
	doc["properties"] = properties
	doc["metadata"] = ionosDoc{
		"etag": ionosETag(v.modified), "state": v.state,
		"createdDate": o.created.UTC().Format(time.RFC3339), "createdBy": IONOSUser, "createdByUserId": userID,
		"lastModifiedDate": v.modified.UTC().Format(time.RFC3339), "lastModifiedBy": IONOSUser, "lastModifiedByUserId": userID,
	}
	return doc
}

// ionosETag is shared by the objects that changed together, as the vendor's are.
func ionosETag(modified time.Time) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, modified.UnixNano())))
}

// ionosFound answers a GET of one object.
func ionosFound(c *ionosCall, doc ionosDoc, modified time.Time) reply {
	out := reply{status: http.StatusOK, body: doc}
	if !c.query.Has("depth") {
		out.header = http.Header{"Etag": {ionosETag(modified)}}
	}
	return out
}

// create queues the request that makes the object. done runs if it succeeds.
func (o *ionosObject[P]) create(a *IONOS, c *ionosCall, owner *ionosOwner, done func()) reply {
	o.pending++
	if !a.settings.HideUntilDone {
		o.shown.set(a.s, o.version(a.s))
	}
	return a.enqueue(c, owner, o.kind, o.path, func(failure string) string {
		o.pending--
		o.live, o.failed = failure == "", failure != "" && a.settings.KeepFailed && o.kind == ionosRuleType
		if o.live {
			done()
		}
		o.publish(a.s)
		return failure
	})
}

// change queues a request on an object that exists. apply returns why it failed, or "".
func (o *ionosObject[P]) change(a *IONOS, c *ionosCall, owner *ionosOwner, apply func() string) reply {
	o.pending++
	o.shown.set(a.s, o.version(a.s))
	return a.enqueue(c, owner, o.kind, o.path, func(failure string) string {
		o.pending--
		switch {
		case failure != "", c.fault == NoEffect, c.fault == FalseSuccess:
		case !o.live && !o.failed:
			failure = ionosGone
		default:
			failure = apply()
		}
		o.publish(a.s)
		return failure
	})
}

func (o *ionosObject[P]) remove() string {
	o.live, o.failed = false, false
	return ""
}
