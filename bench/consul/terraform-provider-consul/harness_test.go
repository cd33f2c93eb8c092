package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/bench/internal/servers"
)

// lab is what the tests under Terraform share.
type lab struct {
	terraform string
	plugins   string // It is the folder of the provider, which is built with coverage counters.
	cluster   servers.Consul
	admin     *api.ACL // It talks to the leader, past the proxy.
}

// newLab runs TF_ACC_TERRAFORM_PATH, which may be OpenTofu, or else terraform. It never downloads one.
func newLab(t *testing.T) *lab {
	chosen := os.Getenv("TF_ACC_TERRAFORM_PATH")
	terraform, err := exec.LookPath(cmp.Or(chosen, "terraform"))
	if err != nil && chosen == "" && os.Getenv("STEADY_SERVERS") == "" {
		t.Skip("it needs terraform on PATH, or TF_ACC_TERRAFORM_PATH")
	}
	require.NoError(t, err)
	l := &lab{terraform: terraform, plugins: t.TempDir(), cluster: servers.StartConsul(t)}
	goCommand(t, "build", "-cover", "-coverpkg=.", "-buildvcs=false", "-o", l.plugins, ".")

	client, err := api.NewClient(&api.Config{Address: l.cluster.Leader, Token: l.cluster.Token})
	require.NoError(t, err)
	l.admin = client.ACL()
	for _, name := range []string{"web", "db"} {
		_, _, err := l.admin.PolicyCreate(&api.ACLPolicy{Name: name}, nil)
		require.NoError(t, err)
	}
	_, _, err = l.admin.RoleCreate(&api.ACLRole{Name: "deployer"}, nil)
	require.NoError(t, err)
	return l
}

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

// workspace is a Terraform directory whose provider reaches a follower through a proxy.
type workspace struct {
	*lab
	t             *testing.T
	dir, coverage string
	proxy         *proxy
	address       string
	login         string
}

func (l *lab) newWorkspace(t *testing.T) *workspace {
	follower, err := url.Parse(l.cluster.Follower)
	require.NoError(t, err)
	w := &workspace{lab: l, t: t, dir: t.TempDir(), coverage: t.TempDir(), login: l.cluster.Token}
	w.proxy = &proxy{next: httputil.NewSingleHostReverseProxy(follower)}
	server := httptest.NewServer(w.proxy)
	t.Cleanup(server.Close)
	w.address = server.URL
	w.write("cli.tfrc", fmt.Sprintf(`provider_installation {
  dev_overrides { "example.test/acme/consul" = %q }
}`, l.plugins))
	return w
}

// proxy can lose the reply to a create, after Consul has made the token.
type proxy struct {
	next http.Handler
	// loseReply holds for the next create. If afterLoss is set, it is called before the connection drops.
	loseReply atomic.Bool
	afterLoss atomic.Pointer[func()]
	// blocked, if it is not 0, is the status with which every request is turned away.
	blocked atomic.Int32
	creates atomic.Int32
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if status := p.blocked.Load(); status != 0 {
		http.Error(w, "blocked by the proxy", int(status))
		return
	}
	isCreate := r.Method == http.MethodPut && r.URL.Path == "/v1/acl/token"
	if isCreate {
		p.creates.Add(1)
	}
	if !isCreate || !p.loseReply.Load() {
		p.next.ServeHTTP(w, r)
		return
	}
	p.loseReply.Store(false)
	p.next.ServeHTTP(httptest.NewRecorder(), r)
	if afterLoss := p.afterLoss.Load(); afterLoss != nil {
		(*afterLoss)()
	}
	panic(http.ErrAbortHandler)
}

func (w *workspace) write(name, text string) {
	require.NoError(w.t, os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
}

// configure declares consul_acl_token.x. Its description begins with the test's name.
func (w *workspace) configure(descriptionEnd string, lines ...string) {
	w.write("main.tf", fmt.Sprintf(`terraform {
  required_providers {
    consul = { source = "example.test/acme/consul" }
  }
}
variable "consul" {}
provider "consul" { address = var.consul }
resource "consul_acl_token" "x" {
  description = %q
  %s
}`, w.t.Name()+descriptionEnd, strings.Join(lines, "\n")))
}

func (w *workspace) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.t.Context(), w.terraform, args...)
	cmd.Dir = w.dir
	// Nothing is inherited that could hold a real address or credential.
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.dir, "TF_CLI_CONFIG_FILE=cli.tfrc", "GOCOVERDIR=" + w.coverage,
		"CHECKPOINT_DISABLE=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color",
		"TF_VAR_consul=" + w.address, "CONSUL_HTTP_TOKEN=" + w.login,
	}
	return cmd
}

// run checks the exit code, and returns the output with runs of space made one.
func (w *workspace) run(wantCode int, args ...string) string {
	w.t.Helper()
	cmd := w.command(args...)
	output, err := cmd.CombinedOutput()
	require.Equal(w.t, wantCode, cmd.ProcessState.ExitCode(), "%v: %v\n%s", args, err, output)
	return strings.Join(strings.Fields(string(output)), " ")
}

// apply also checks that the second plan is empty.
func (w *workspace) apply() {
	w.t.Helper()
	w.run(0, "apply", "-auto-approve")
	w.run(0, "plan", "-detailed-exitcode")
}

// destroy also checks that no token is left.
func (w *workspace) destroy(flags ...string) {
	w.t.Helper()
	w.run(0, append([]string{"destroy", "-auto-approve"}, flags...)...)
	require.Empty(w.t, w.tokens())
}

// tokens returns what Consul holds of this test's.
func (w *workspace) tokens() []*api.ACLTokenListEntry {
	w.t.Helper()
	return tokensOf(w.t, w.admin, w.t.Name())
}

func tokensOf(t *testing.T, acl *api.ACL, descriptionStart string) []*api.ACLTokenListEntry {
	t.Helper()
	all, _, err := acl.TokenList(nil)
	require.NoError(t, err)
	return slices.DeleteFunc(all, func(token *api.ACLTokenListEntry) bool {
		return !strings.HasPrefix(token.Description, descriptionStart)
	})
}

// onlyToken returns this test's one token.
func (w *workspace) onlyToken() *api.ACLToken {
	w.t.Helper()
	tokens := w.tokens()
	require.Len(w.t, tokens, 1)
	token, _, err := w.admin.TokenRead(tokens[0].AccessorID, nil)
	require.NoError(w.t, err)
	return token
}

// stored is what the state holds of a token.
type stored struct {
	ID        string `json:"id"`
	SecretID  string `json:"secret_id"`
	CreateKey string `json:"create_key"`
}

// state returns the one resource in the state.
func (w *workspace) state() stored {
	w.t.Helper()
	text, err := os.ReadFile(filepath.Join(w.dir, "terraform.tfstate"))
	require.NoError(w.t, err)
	var state struct {
		Resources []struct{ Instances []struct{ Attributes stored } }
	}
	require.NoError(w.t, json.Unmarshal(text, &state))
	require.Len(w.t, state.Resources, 1)
	return state.Resources[0].Instances[0].Attributes
}
