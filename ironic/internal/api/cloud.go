// Package api reads a node from Ironic and Neutron, and carries out the steps of a plan.
package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// These are minor versions of Ironic's API 1.
const (
	oldestVersion = 67  // It lets an attach name its port or group.
	newestVersion = 115 // It is the last whose fields we know. Ports have names from 88, and groups can be dynamic from 111.
)

// Cloud is the Ironic and the Neutron of one cloud. Both refuse a query parameter
// that they do not know, so reads carry Cache-Control and no cache buster.
type Cloud struct {
	ironic, neutron service
	poll            resilient.PollPolicy
	memory          *resilient.Memory
	anonymous       bool // Requests carry no token.
}

// service is one of the two APIs.
type service struct {
	client *rest.Client
	prefix string
	header http.Header
}

// New makes no request. Call [Cloud.AgreeOnVersion] before anything else.
func New(ironic, neutron rest.Config) (*Cloud, error) {
	ironic.NotFound = hasKey("error_message")
	neutron.NotFound = hasKey("NeutronError")
	ironicClient, err := rest.New(ironic)
	if err != nil {
		return nil, fmt.Errorf("the endpoint of Ironic: %w", err)
	}
	neutronClient, err := rest.New(neutron)
	if err != nil {
		return nil, fmt.Errorf("the endpoint of Neutron: %w", err)
	}
	// A read passes every cache, and a conditional write or a second read under the lease guards what is planned from it.
	poll := ironicClient.Poll
	poll.Confirmations = max(ironic.Poll.Confirmations, 1)
	return &Cloud{
		ironic:    service{client: ironicClient, prefix: "v1"},
		neutron:   service{client: neutronClient, prefix: "v2.0"},
		poll:      poll,
		memory:    ironicClient.Memory,
		anonymous: neutron.Token == nil,
	}, nil
}

func hasKey(key string) func(body []byte) bool {
	return func(body []byte) bool {
		var object map[string]json.RawMessage
		return json.Unmarshal(body, &object) == nil && object[key] != nil
	}
}

// AgreeOnVersion picks the newest version of Ironic's API that both sides know: GET /.
func (c *Cloud) AgreeOnVersion(ctx context.Context) error {
	type root struct {
		Default struct {
			Version string `json:"version"`
		} `json:"default_version"`
	}
	var minor int
	_, _, err := rest.DoChecked(ctx, c.ironic.client, rest.Request{Method: http.MethodGet}, func(r *root) error {
		if _, err := fmt.Sscanf(r.Default.Version, "1.%d", &minor); err != nil {
			return errors.New("it names no version of Ironic's API")
		}
		return nil
	})
	if err != nil {
		return resilient.HideNotFound(err)
	}
	if minor < oldestVersion {
		return rest.Invalid("cloud", "its Ironic offers API version 1.%d, and 1.%d is needed", minor, oldestVersion)
	}
	c.ironic.header = http.Header{}
	c.ironic.header.Set("X-OpenStack-Ironic-API-Version", fmt.Sprintf("1.%d", min(minor, newestVersion)))
	return nil
}

// Lock makes the caller this process's only writer of a node. A [Lease] keeps other processes out.
func (c *Cloud) Lock(ctx context.Context, nodeID string) (unlock func(), err error) {
	return c.ironic.client.Lock(ctx, "node "+nodeID)
}

// Close closes idle connections.
func (c *Cloud) Close() {
	c.ironic.client.Close()
	c.neutron.client.Close()
}

func (s service) request(method string, body any, path ...string) rest.Request {
	return rest.Request{
		Method: method, Path: slices.Concat([]string{s.prefix}, path), Header: s.header, Body: body,
		Fresh: method == http.MethodGet,
	}
}

// object is a reply about one object. Its subject is the ids or names that the object answers to.
type object interface {
	subject() []string
}

// get reads one object, and refuses a reply about another.
func get[T object](ctx context.Context, s service, query url.Values, collection, id string) (T, error) {
	request := s.request(http.MethodGet, nil, collection, id)
	request.Query = query
	v, _, err := rest.DoChecked(ctx, s.client, request, func(v *T) error {
		names := (*v).subject()
		return cmp.Or(needID(names[0]), rest.CheckSubject(id, names...))
	})
	if err != nil {
		var zero T
		return zero, err
	}
	return *v, nil
}

// sender returns a function that sends one write. It drops the reply, which proves nothing.
func (s service) sender(method string, body any, path ...string) func(context.Context) (resilient.Sent, error) {
	return func(ctx context.Context) (resilient.Sent, error) {
		_, _, err := s.client.Send(ctx, s.request(method, body, path...))
		return resilient.Sent{}, err
	}
}

// isLocked reports whether Ironic refused a write because the node is busy. Only the text tells its 409s apart.
func isLocked(err error) bool { return isReply(err, http.StatusConflict, "is locked by host") }

// isMACRefused reports whether an attach ended before Ironic recorded it, because another port on the network has the link's MAC.
func isMACRefused(err error) bool {
	return isReply(err, http.StatusInternalServerError, "can not update Neutron port")
}

func isReply(err error, status int, text string) bool {
	failure, ok := errors.AsType[*resilient.APIError](err)
	return ok && failure.StatusCode == status && strings.Contains(strings.Join(failure.Messages, " "), text)
}
