package gce_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/internal/driftcases"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func catalogue(t *testing.T) world {
	type listing struct {
		Projects map[string]struct {
			Images map[string]struct{ Family, Deprecated string }
			Fail   int
		}
	}
	s := sim.New(sim.Options{})
	for project, p := range driftcases.Catalogue[listing](t).Projects {
		for _, name := range slices.Sorted(maps.Keys(p.Images)) {
			s.GCE.AddImage(sim.GCEImage{Project: project, Name: name, Family: p.Images[name].Family, Deprecated: p.Images[name].Deprecated})
		}
		if p.Fail != 0 {
			s.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: p.Fail, Route: "/" + project + "/global/images/*"},
				sim.Fault{Kind: sim.ErrorBefore, Status: p.Fail, Route: "/" + project + "/global/images/family/*"})
		}
	}
	return connect(t, s, gce.WithRetry(resilient.RetryPolicy{MaxAttempts: 1}))
}

type imageInput struct{ Project, Holder, Ref, Observed string }

func TestImageResolveCases(t *testing.T) {
	driftcases.Run(t, "image", "resolve", func(t *testing.T, c driftcases.Case[imageInput]) {
		w := catalogue(t)
		canonical, err := w.Images.Canonical(t.Context(), c.Input.Project, c.Input.Ref)
		if kind, failed := strings.CutPrefix(c.Canonical, "error:"); failed {
			requireFailure(t, kind, err)
		} else {
			require.NoError(t, err)
			assert.Equal(t, c.Canonical, canonical)
		}
		assert.Len(t, w.sim.Requests(), c.Lookups)

		image, err := w.Images.Resolve(t.Context(), c.Input.Project, c.Input.Ref)
		if c.Failure() != "" {
			requireFailure(t, c.Failure(), err)
			return
		}
		require.NoError(t, err)
		assert.Equal(t, string(c.Expect), strconv.Quote(image.Link))
	})
}

func TestImageDiffCases(t *testing.T) {
	driftcases.Run(t, "image", "diff", func(t *testing.T, c driftcases.Case[imageInput]) {
		w, in := catalogue(t), c.Input
		rules, desired, observed := w.Templates.Rules(in.Project), any(template("t", in.Ref)), any(template("t", in.Observed))
		if in.Holder == "disk" {
			rules, desired, observed = w.Disks.Rules(in.Project), gce.Disk{SourceImage: in.Ref}, gce.Disk{SourceImage: in.Observed}
		}
		plan, err := rules.Diff(t.Context(), desired, observed)
		if c.Failure() != "" {
			requireFailure(t, c.Failure(), err)
			return
		}
		require.NoError(t, err)
		assert.Equal(t, string(c.Expect), strconv.Quote(plan.Action.String()))
	})
}

func TestPeerDiffCases(t *testing.T) {
	type verdict struct {
		Action string
		Paths  []string
	}
	driftcases.Run(t, "bgp_peer", "diff", func(t *testing.T, c driftcases.Case[struct{ Desired, Observed any }]) {
		plan, err := gce.PeerRules().Diff(t.Context(), c.Input.Desired, c.Input.Observed)
		if c.Failure() != "" {
			requireFailure(t, c.Failure(), err)
			return
		}
		require.NoError(t, err)
		fields := []string{}
		for _, change := range plan.Changes {
			fields = append(fields, change.Path[0])
		}
		assert.Equal(t, driftcases.Decode[verdict](t, c.Expect), verdict{plan.Action.String(), slices.Compact(fields)})
	})
}

func TestAdvertisementCases(t *testing.T) {
	type input struct {
		BGP  gce.RouterBGP `json:"router_bgp"`
		Peer gce.Peer
	}
	driftcases.Run(t, "bgp_peer", "effective", func(t *testing.T, c driftcases.Case[input]) {
		got := (&gce.Router{BGP: c.Input.BGP}).Advertisement(c.Input.Peer)
		var ranges []string
		for _, r := range got.Ranges {
			ranges = append(ranges, r.Range)
		}
		want := driftcases.Decode[struct{ Groups, Ranges []string }](t, c.Expect)
		assert.ElementsMatch(t, want.Groups, got.Groups)
		assert.ElementsMatch(t, want.Ranges, ranges)
	})
}

func TestPeerPatchCases(t *testing.T) {
	type input struct {
		Peers          []any
		Create, Update *gce.Peer
		Delete         string
	}
	driftcases.Run(t, "bgp_peer", "patch", func(t *testing.T, c driftcases.Case[input]) {
		inWorld(t, sim.Options{}, func(t *testing.T, w world) {
			w.sim.GCE.Edit(edge.String(), func(router map[string]any) { router["bgpPeers"] = c.Input.Peers })
			var err error
			switch in := c.Input; {
			case in.Create != nil:
				_, err = w.Peers.Create(t.Context(), edge, *in.Create)
			case in.Update != nil:
				_, err = w.Peers.Update(t.Context(), edge, *in.Update)
			default:
				err = w.Peers.Delete(t.Context(), edge, in.Delete)
			}
			if c.Failure() != "" {
				requireFailure(t, c.Failure(), err)
				assert.Empty(t, w.sim.Writes())
				return
			}
			require.NoError(t, err)
			require.Len(t, w.sim.Writes(), 1)
			assert.JSONEq(t, string(c.Expect), w.sim.Writes()[0].Body)
		})
	})
}
