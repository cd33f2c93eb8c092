package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/require"
)

const (
	webPolicy    = `policy { name = "web" }`
	dbPolicy     = `policy { name = "db" }`
	deployerRole = `role { name = "deployer" }`
)

func TestProviderHasAtMost100LinesBesideItsSchema(t *testing.T) {
	files, err := filepath.Glob("*.go")
	require.NoError(t, err)
	lines := 0
	for _, file := range files {
		if file != "schema.go" && !strings.HasSuffix(file, "_test.go") {
			lines += strings.Count(readFile(t, file), "\n")
		}
	}
	require.Positive(t, lines)
	require.LessOrEqual(t, lines, 100)
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(text)
}

// No scenario's name begins with another's, since each finds its tokens by that.
func TestUnderTerraform(t *testing.T) {
	l := newLab(t)
	t.Run("life cycles", func(t *testing.T) {
		t.Parallel()
		l.runLifeCycles(t)
	})
	for name, scenario := range map[string]func(*testing.T, *workspace){
		"walkthrough":             followThePage,
		"update and replace":      updateAndReplace,
		"import":                  importToken,
		"revoked login":           revokedLogin,
		"unknown policy":          unknownPolicy,
		"lost reply":              lostReply,
		"in doubt then destroy":   inDoubtThenDestroy,
		"in doubt then apply":     inDoubtThenApply,
		"in doubt and no refresh": inDoubtAndNoRefresh,
		"cancelled then destroy":  cancelledThenDestroy,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, l.newWorkspace(t))
		})
	}
}

func names(links []*api.ACLLink) []string {
	var all []string
	for _, link := range links {
		all = append(all, link.Name)
	}
	return all
}

func updateAndReplace(t *testing.T, w *workspace) {
	w.configure("", webPolicy, dbPolicy)
	w.apply()
	first := w.onlyToken()
	require.ElementsMatch(t, []string{"web", "db"}, names(first.Policies))
	require.Equal(t, first.SecretID, w.state().SecretID)

	w.configure(" renamed", deployerRole)
	w.apply()
	updated := w.onlyToken()
	require.Equal(t, first.SecretID, updated.SecretID)
	require.Equal(t, t.Name()+" renamed", updated.Description)
	require.Empty(t, updated.Policies)
	require.Equal(t, []string{"deployer"}, names(updated.Roles))

	w.configure(" renamed", deployerRole, "local = true")
	w.apply()
	require.True(t, w.onlyToken().Local)
	require.NotEqual(t, first.SecretID, w.onlyToken().SecretID)
	w.destroy()
}

func importToken(t *testing.T, w *workspace) {
	// The resource has no argument for a service identity or an expiry, and must keep both.
	made, _, err := w.admin.TokenCreate(&api.ACLToken{
		Description: t.Name(), Policies: []*api.ACLLink{{Name: "db"}, {Name: "web"}},
		ServiceIdentities: []*api.ACLServiceIdentity{{ServiceName: "shop"}}, ExpirationTTL: time.Hour,
	}, nil)
	require.NoError(t, err)
	w.configure("", webPolicy, dbPolicy)
	w.run(0, "import", "consul_acl_token.x", made.AccessorID)
	w.run(0, "plan", "-detailed-exitcode")
	require.Equal(t, made.SecretID, w.state().SecretID)

	w.configure("", webPolicy)
	w.apply()
	updated := w.onlyToken()
	require.Equal(t, []string{"web"}, names(updated.Policies))
	require.Equal(t, made.ServiceIdentities, updated.ServiceIdentities)
	require.WithinDuration(t, *made.ExpirationTime, *updated.ExpirationTime, 0)
	w.destroy()
}

// Consul answers "ACL not found" for a token that is missing, and for a login that is.
func revokedLogin(t *testing.T, w *workspace) {
	w.configure("")
	w.apply()
	w.login = uuid.NewString()
	require.Contains(t, w.run(1, "destroy", "-auto-approve"), "ACL not found")
	require.Contains(t, w.run(1, "destroy", "-auto-approve", "-refresh=false"), "ACL not found")
	require.Equal(t, w.onlyToken().AccessorID, w.state().ID)
}

func unknownPolicy(t *testing.T, w *workspace) {
	w.configure("", `policy { name = "nope" }`)
	output := w.run(1, "apply", "-auto-approve")
	require.Contains(t, output, `No such ACL policy with name "nope"`)
	require.NotContains(t, output, "outcome unknown")
	require.Empty(t, w.tokens())
}

func lostReply(t *testing.T, w *workspace) {
	w.configure("", webPolicy)
	w.proxy.loseReply.Store(true)
	w.apply()
	require.False(t, w.proxy.loseReply.Load(), "the reply was lost")
	require.EqualValues(t, 1, w.proxy.creates.Load())
	require.Equal(t, w.onlyToken().SecretID, w.state().SecretID)
	w.destroy()
}

// requireDoubt checks that the token exists, and that Terraform has only its key.
func (w *workspace) requireDoubt() {
	w.t.Helper()
	require.Empty(w.t, w.state().ID)
	require.Contains(w.t, w.state().CreateKey, w.onlyToken().AccessorID+"@doubt-")
}

// applyInDoubt loses the create's reply, and lets no request through for the rest of that apply.
func (w *workspace) applyInDoubt() {
	w.t.Helper()
	w.configure("", webPolicy)
	w.proxy.loseReply.Store(true)
	w.proxy.afterLoss.Store(new(func() { w.proxy.blocked.Store(http.StatusUnauthorized) }))
	require.Contains(w.t, w.run(1, "apply", "-auto-approve"), "Its key is in the state")
	w.proxy.blocked.Store(0)
	w.requireDoubt()
}

func inDoubtThenDestroy(_ *testing.T, w *workspace) {
	w.applyInDoubt()
	w.destroy()
}

func inDoubtAndNoRefresh(_ *testing.T, w *workspace) {
	w.applyInDoubt()
	w.destroy("-refresh=false")
}

func inDoubtThenApply(t *testing.T, w *workspace) {
	w.applyInDoubt()
	w.apply()
	require.Equal(t, w.onlyToken().SecretID, w.state().SecretID)
	w.destroy()
}

// A CI job is cancelled while the provider searches, through a gateway that is failing.
func cancelledThenDestroy(t *testing.T, w *workspace) {
	w.configure("", webPolicy)
	lost := make(chan struct{})
	w.proxy.loseReply.Store(true)
	w.proxy.afterLoss.Store(new(func() {
		w.proxy.blocked.Store(http.StatusBadGateway)
		close(lost)
	}))
	apply := w.command("apply", "-auto-approve")
	require.NoError(t, apply.Start())
	ended := make(chan error, 1)
	go func() { ended <- apply.Wait() }()
	select {
	case <-lost:
	case err := <-ended:
		t.Fatalf("the apply ended before its create: %v", err)
	}
	require.NoError(t, apply.Process.Signal(syscall.SIGTERM))
	require.Error(t, <-ended)
	w.proxy.blocked.Store(0)
	w.requireDoubt()
	w.destroy()
}
