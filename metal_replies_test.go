package steady_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

// metalCalls is every Metal call that takes an id.
func metalCalls(ctx context.Context, c *steady.Client, id string) map[string]func() error {
	two := func(_ any, err error) error { return err }
	three := func(_ any, _ *steady.Response, err error) error { return err }
	on := steady.Attachment{Port: "eth1", VLANID: "v"}
	return map[string]func() error{
		"Devices.Get":           func() error { return three(c.Devices.Get(ctx, id, nil)) },
		"Devices.GetConsistent": func() error { return two(c.Devices.GetConsistent(ctx, id, nil)) },
		"Devices.List":          func() error { return three(c.Devices.List(ctx, id, nil)) },
		"Devices.FindByKey":     func() error { return two(c.Devices.FindByCreateKey(ctx, id, "k")) },
		"Devices.Create":        func() error { return three(c.Devices.Create(ctx, id, metalOrder)) },
		"Devices.Update":        func() error { return three(c.Devices.Lock(ctx, id)) },
		"Devices.UpdateAndWait": func() error { return two(c.Devices.UpdateAndWait(ctx, id, steady.DeviceUpdateRequest{})) },
		"Devices.Delete":        func() error { return two(c.Devices.Delete(ctx, id, nil)) },
		"Devices.DeleteAndWait": func() error { return c.Devices.DeleteAndWait(ctx, id, nil, nil) },
		"Devices.Reboot":        func() error { return two(c.Devices.Reboot(ctx, id)) },
		"Devices.Wait":          func() error { return two(c.Devices.WaitUntilActive(ctx, id, nil)) },
		"Devices.Convert":       func() error { return two(c.Devices.ConvertNetworkType(ctx, id, hybrid, nil)) },
		"Devices.ConvertFleet":  func() error { return two(c.Devices.ConvertFleet(ctx, []string{id}, hybrid, nil)) },
		"Devices.AttachVLAN":    func() error { return two(c.Devices.AttachVLAN(ctx, id, on)) },
		"Devices.DetachVLAN":    func() error { return two(c.Devices.DetachVLAN(ctx, id, on)) },
		"Ports.Get":             func() error { return three(c.Ports.Get(ctx, id, nil)) },
		"Ports.GetConsistent":   func() error { return two(c.Ports.GetConsistent(ctx, id, nil)) },
		"Ports.Bond":            func() error { return three(c.Ports.Bond(ctx, id, nil)) },
		"Ports.Assign":          func() error { return three(c.Ports.Assign(ctx, id, "v")) },
		"Ports.GetBatch":        func() error { return three(c.Ports.GetBatch(ctx, "port", id)) },
		"Ports.ApplyBatch":      func() error { return two(c.Ports.ApplyBatch(ctx, id, []steady.VLANAssignment{{VLAN: "v"}})) },
		"VLANs.Get":             func() error { return three(c.VLANs.Get(ctx, id, nil)) },
		"VLANs.GetConsistent":   func() error { return two(c.VLANs.GetConsistent(ctx, id, nil)) },
		"VLANs.List":            func() error { return three(c.VLANs.List(ctx, id, nil)) },
		"VLANs.Create":          func() error { return three(c.VLANs.Create(ctx, id, steady.VLANCreateRequest{Metro: "da"})) },
		"VLANs.UpdateAndWait":   func() error { return two(c.VLANs.UpdateAndWait(ctx, id, steady.VLANUpdateRequest{})) },
		"VLANs.Delete":          func() error { return two(c.VLANs.Delete(ctx, id)) },
		"VLANs.DeleteAndWait":   func() error { return c.VLANs.DeleteAndWait(ctx, id, nil) },
	}
}

func TestUnusableRepliesAreErrors(t *testing.T) {
	for _, body := range []string{"", "null", "{}", "[]", `"text"`, `{"id":7,"devices":7,"virtual_networks":7}`, `{"id":`,
		`{"devices":[null],"virtual_networks":[null]}`, "<html>hello</html>", strings.Repeat("[", 10_001)} {
		onMetal(t, body[:min(len(body), 20)], sim.Options{}, func(t *testing.T, r *metalRig) {
			for name, call := range metalCalls(r.ctx, r.answering(200, body), "id") {
				start := time.Now()
				switch err := call(); name {
				case "Devices.Delete", "Devices.Reboot", "VLANs.Delete": // these replies have no body
					assert.NoError(t, err)
				default:
					assert.ErrorIs(t, err, steady.ErrBadReply, name)
					assert.NotErrorIs(t, err, steady.ErrNotFound, name)
				}
				assert.LessOrEqual(t, time.Since(start), time.Hour, name)
			}
		})
	}
}

type endlessReader struct{ read int }

func (e *endlessReader) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestEndlessBodyIsCutOff(t *testing.T) {
	onMetal(t, "", sim.Options{}, func(t *testing.T, r *metalRig) {
		body := &endlessReader{}
		_, _, err := r.through(func(*http.Request, metalTransport) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
		}).Devices.Get(r.ctx, "d", nil)
		assert.ErrorIs(t, err, steady.ErrBadReply)
		assert.Equal(t, 32<<20+1, body.read)
	})
}

func TestPagesThatLeadNowhere(t *testing.T) {
	for says, meta := range map[string]string{
		"links back":    `{"next":{"href":"/projects/p/devices?page=1"}}`,
		"another host":  `{"next":{"href":"//elsewhere.invalid/devices?page=2"}}`,
		"got page 1":    `{"next":{"href":"/devices"},"current_page":1,"last_page":2000000000}`,
		"no new device": `{"next":{"href":"/devices"}}`,
	} {
		onMetal(t, says, sim.Options{}, func(t *testing.T, r *metalRig) {
			ids, err := listIDs(r, r.answering(200, `{"devices":[{"id":"a"}],"meta":`+meta+`}`), nil)
			assert.ErrorIs(t, err, steady.ErrBadReply)
			assert.ErrorContains(t, err, says)
			assert.LessOrEqual(t, len(ids), 1)
		})
	}
}

func TestCredentialStaysHome(t *testing.T) {
	for _, status := range []int{301, 302, 303, 307, 308} {
		onMetal(t, http.StatusText(status), sim.Options{}, func(t *testing.T, r *metalRig) {
			c := r.through(func(req *http.Request, _ metalTransport) (*http.Response, error) {
				assert.Equal(t, r.URL(), "http://"+req.URL.Host)
				resp := metalReply(status, "")
				resp.Header.Set("Location", "http://elsewhere.invalid/")
				return resp, nil
			})
			for name, call := range metalCalls(r.ctx, c, "id") {
				assert.ErrorContains(t, call(), "another origin", name)
			}
		})
	}
	onMetal(t, "logs and errors", sim.Options{}, func(t *testing.T, r *metalRig) {
		var log bytes.Buffer
		logger := steady.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
		order := metalOrder
		order.UserData = "hunter2"
		_, _, err := r.answering(401, `{"error":"no such key `+r.Token()+`\u001b[2J"}`, logger).Devices.Create(r.ctx, "p", order)
		assert.ErrorContains(t, err, "no such key [redacted] [2J")
		_, _, err = r.through(func(*http.Request, metalTransport) (*http.Response, error) {
			return nil, errors.New("malformed reply: " + r.Token())
		}, logger).Devices.Get(r.ctx, "d", nil)
		assert.NotContains(t, err.Error(), r.Token())

		assert.Contains(t, log.String(), "method=POST")
		assert.Contains(t, log.String(), "status=401")
		assert.NotContains(t, log.String(), r.Token())
		assert.NotContains(t, log.String(), "hunter2")
	})
}

// FuzzDevice feeds the decoders and the planner, which must not panic, and whose plans must print.
func FuzzDevice(f *testing.F) {
	api := sim.New(sim.Options{})
	for _, plan := range []string{twoPorts, fourPorts} {
		req, _ := http.NewRequest(http.MethodGet, api.Metal.URL()+"/devices/"+api.Metal.AddDevice(sim.MetalDevice{Plan: plan}, withVLANs("bond0", "v")).ID, nil)
		req.Header.Set("X-Auth-Token", api.Token())
		resp, err := api.Client().Do(req)
		require.NoError(f, err)
		body, _ := io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		f.Add(body)
	}
	f.Add([]byte(`{"state":"active","network_ports":[{"id":"1","name":"bond0"},{"id":"2","name":"eth2","data":{"bonded":"true"},"native_virtual_network":{"href":"#v"}}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		var d steady.Device
		if json.Unmarshal(body, &d) != nil {
			return
		}
		now := d.NetworkType()
		assert.NotContains(t, d.String(), "\x1b")
		for _, to := range steady.NetworkTypes() {
			steps, err := steady.PlanConversion(&d, to, &steady.ConvertOptions{DetachVLANs: true, ReleaseIPs: true})
			if err != nil {
				require.ErrorIs(t, err, steady.ErrInvalid)
				continue
			}
			require.Equal(t, now == to, len(steps) == 0, "%s to %s: %q", now, to, stepLines(steps))
			for _, s := range steps {
				require.NotEmpty(t, s.PortID)
				require.NotContains(t, s.String(), "\x1b")
			}
		}
	})
}
