package scenarios

import (
	"bytes"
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

func TestUnusableRepliesAreErrors(t *testing.T) {
	for _, body := range []string{"", "null", "{}", "[]", `"text"`, `{"id":7,"devices":7,"virtual_networks":7}`, `{"id":`,
		`{"devices":[null],"virtual_networks":[null]}`, "<html>hello</html>", strings.Repeat("[", 10_001)} {
		Run(t, body[:min(len(body), 20)], sim.Options{}, func(t *testing.T, r *Rig) {
			for name, call := range Calls(r.Ctx, r.Answering(200, body), "id") {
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
	Run(t, "", sim.Options{}, func(t *testing.T, r *Rig) {
		body := &endlessReader{}
		_, _, err := r.Through(func(*http.Request, Transport) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
		}).Devices.Get(r.Ctx, "d", nil)
		assert.ErrorIs(t, err, steady.ErrBadReply)
		assert.Equal(t, 32<<20+1, body.read)
	})
}

func TestPagesThatLeadNowhere(t *testing.T) {
	for says, meta := range map[string]string{
		"links back":   `{"next":{"href":"/projects/p/devices?page=1"}}`,
		"another host": `{"next":{"href":"//elsewhere.invalid/devices?page=2"}}`,
		"got page 1":   `{"next":{"href":"/devices"},"current_page":1,"last_page":2000000000}`,
		"nothing new":  `{"next":{"href":"/devices"}}`,
	} {
		Run(t, says, sim.Options{}, func(t *testing.T, r *Rig) {
			ids, err := ListIDs(r, r.Answering(200, `{"devices":[{"id":"a"}],"meta":`+meta+`}`), nil)
			assert.ErrorIs(t, err, steady.ErrBadReply)
			assert.ErrorContains(t, err, says)
			assert.LessOrEqual(t, len(ids), 1)
		})
	}
}

func TestCredentialStaysHome(t *testing.T) {
	for _, status := range []int{301, 302, 303, 307, 308} {
		Run(t, http.StatusText(status), sim.Options{}, func(t *testing.T, r *Rig) {
			c := r.Through(func(req *http.Request, _ Transport) (*http.Response, error) {
				assert.Equal(t, r.URL(), "http://"+req.URL.Host)
				resp := Reply(status, "")
				resp.Header.Set("Location", "http://elsewhere.invalid/")
				return resp, nil
			})
			for name, call := range Calls(r.Ctx, c, "id") {
				assert.ErrorContains(t, call(), "another origin", name)
			}
		})
	}
	Run(t, "logs and errors", sim.Options{}, func(t *testing.T, r *Rig) {
		var log bytes.Buffer
		logger := steady.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
		order := Order
		order.UserData = "hunter2"
		_, _, err := r.Answering(401, `{"error":"no such key `+r.Token()+`\u001b[2J"}`, logger).Devices.Create(r.Ctx, "p", order)
		assert.ErrorContains(t, err, "no such key [redacted] [2J")
		_, _, err = r.Through(func(*http.Request, Transport) (*http.Response, error) {
			return nil, errors.New("malformed reply: " + r.Token())
		}, logger).Devices.Get(r.Ctx, "d", nil)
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
		req, _ := http.NewRequest(http.MethodGet, api.Metal.URL()+"/devices/"+api.Metal.AddDevice(sim.MetalDevice{Plan: plan}, WithVLANs("bond0", "v")).ID, nil)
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
			require.Equal(t, now == to, len(steps) == 0, "%s to %s: %q", now, to, StepLines(steps))
			for _, s := range steps {
				require.NotEmpty(t, s.PortID)
				require.NotContains(t, s.String(), "\x1b")
			}
		}
	})
}
