package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

// TestMain lets Terraform start the test binary as a provider, through a link
// with the provider's name. So the tests run the real main, with -race if they have it.
func TestMain(m *testing.M) {
	switch name, _ := strings.CutPrefix(filepath.Base(os.Args[0]), "terraform-provider-"); name {
	case "steady":
		main()
	case "ionoscloud", "volterra", "google", "equinix", "packet":
		opts := providerserver.ServeOpts{Address: "example.test/old/" + name}
		if err := providerserver.Serve(context.Background(), oldProvider(name).new, opts); err != nil {
			log.Fatal(err)
		}
	default:
		os.Exit(m.Run())
	}
}

// terraformPath never downloads a binary.
func terraformPath(t *testing.T) string {
	path, err := exec.LookPath(cmp.Or(os.Getenv("TF_ACC_TERRAFORM_PATH"), "terraform"))
	if err != nil && os.Getenv("CI") != "true" && os.Getenv("TF_ACC_TERRAFORM_PATH") == "" {
		t.Skip("it needs terraform on PATH, or TF_ACC_TERRAFORM_PATH")
	}
	require.NoError(t, err)
	return path
}

// workspace is a Terraform directory with a simulator of its own.
type workspace struct {
	*sim.Server
	t           *testing.T
	binary, dir string
	env         []string
	// settings is the body of the provider block.
	settings string
}

// quickSettings state both time bounds. Without them the SDK rightly gives up on
// a create that vanished, and on a port write that was acknowledged and not done.
const quickSettings = `
  retry   = { max_attempts = 8, min_wait = "2ms", max_wait = "20ms" }
  polling = { interval = "5ms", max_interval = "50ms", max_staleness = "10ms", max_write_delay = "1s" }`

// cheapProcesses saves CPU time in each Terraform command, which is what bounds these tests. The plugin
// libraries otherwise write a trace that Terraform throws away, and each short process collects garbage often.
var cheapProcesses = []string{"TF_LOG_SDK=off", "GOGC=400"}

func newWorkspace(t *testing.T) *workspace {
	t.Parallel()
	w := &workspace{t: t, binary: terraformPath(t), dir: t.TempDir(), settings: quickSettings}
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("STEADY_TEST_SEED"), "1"), 10, 64)
	require.NoError(t, err)
	w.Server, err = sim.Start(sim.Options{Seed: seed, Cache: &sim.Cache{}})
	require.NoError(t, err)
	t.Cleanup(w.Close)
	w.SeedDemo()

	self, err := os.Executable()
	require.NoError(t, err)
	plugins := t.TempDir()
	for _, name := range []string{"steady", "ionoscloud", "volterra", "google", "equinix", "packet"} {
		require.NoError(t, os.Symlink(self, filepath.Join(plugins, "terraform-provider-"+name)))
	}
	// With no other way to install a provider, Terraform contacts no registry.
	w.write("cli.tfrc", fmt.Sprintf(`provider_installation {
  dev_overrides {
    "steady-sdk/steady"           = %[1]q
    "example.test/old/ionoscloud" = %[1]q
    "example.test/old/volterra"   = %[1]q
    "example.test/old/google"     = %[1]q
    "example.test/old/equinix"    = %[1]q
    "example.test/old/packet"     = %[1]q
  }
}`, plugins))
	// Nothing is inherited that could hold a real URL or credential.
	w.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.dir, "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0",
		"TF_CLI_CONFIG_FILE=" + filepath.Join(w.dir, "cli.tfrc"), "TF_DISABLE_PLUGIN_TLS=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1",
		"METAL_API_URL=" + w.Metal.URL(), "METAL_AUTH_TOKEN=" + w.Token(),
		"IONOS_API_URL=" + w.IONOS.URL(), "IONOS_TOKEN=" + w.Token(),
		"GOOGLE_COMPUTE_CUSTOM_ENDPOINT=" + w.GCE.URL(), "GOOGLE_OAUTH_ACCESS_TOKEN=" + w.Token(),
		"F5XC_API_URL=" + w.F5XC.URL(), "F5XC_API_TOKEN=" + w.Token(),
	}
	w.env = append(w.env, cheapProcesses...)
	return w
}

func (w *workspace) faultTenPercent() {
	w.Inject(sim.Fault{Kind: sim.Random, Rate: 0.1, Delay: 20 * time.Millisecond})
	w.t.Cleanup(func() { w.t.Logf("%d of %d requests were faulted", w.faulted(), len(w.Requests())) })
}

func (w *workspace) faulted() int {
	return len(slices.DeleteFunc(w.Requests(), func(r sim.Request) bool { return r.Fault == "" }))
}

func (w *workspace) write(name, content string) {
	require.NoError(w.t, os.WriteFile(filepath.Join(w.dir, name), []byte(content), 0o600))
}

// hybridDevice has VLAN 1001 on eth1.
const hybridDevice = "00000000-0000-4000-8000-00000000a004"

var demoIDs = fmt.Sprintf("project = %q\ndevice = %q\nhybrid_device = %q\nvlan = %q\ndatacenter = %q\nserver = %q\nnic = %q\ngroup = %q",
	sim.MetalProject, sim.DemoDevice, hybridDevice, sim.DemoVLAN, sim.DemoDatacenter, sim.DemoServer, sim.DemoNIC, sim.DemoSecurityGroup)

// configure replaces the configuration. Its locals hold the ids of the demo data.
func (w *workspace) configure(resources string) *workspace {
	w.write("main.tf", fmt.Sprintf(`
terraform {
  required_providers {
    steady = { source = "steady-sdk/steady" }
  }
}
provider "steady" {
%s
}
locals {
%s
}
%s`, w.settings, demoIDs, resources))
	return w
}

func (w *workspace) try(args ...string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(w.t.Context(), 4*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, w.binary, args...)
	var out, errOut bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = w.dir, &out, &errOut, time.Second
	cmd.Env = append(w.env, "TF_CLI_ARGS=-no-color")
	if args[0] == "state" {
		cmd.Env = w.env
	}
	err = cmd.Run()
	return out.String(), errOut.String(), err
}

func (w *workspace) run(args ...string) string {
	w.t.Helper()
	stdout, stderr, err := w.try(args...)
	require.NoError(w.t, err, "%v:\n%s%s", args, stderr, stdout)
	return stdout
}

// fails returns the error output, with runs of space made one.
func (w *workspace) fails(args ...string) string {
	w.t.Helper()
	stdout, stderr, err := w.try(args...)
	require.Error(w.t, err, "%v:\n%s", args, stdout)
	return strings.Join(strings.Fields(stderr), " ")
}

func (w *workspace) apply() {
	w.t.Helper()
	w.run("apply", "-auto-approve")
}

func (w *workspace) applyFails() string {
	w.t.Helper()
	return w.fails("apply", "-auto-approve")
}

func (w *workspace) destroy() {
	w.t.Helper()
	w.run("destroy", "-auto-approve")
}

func (w *workspace) requireEmptyPlan(flags ...string) {
	w.t.Helper()
	w.run(append([]string{"plan", "-detailed-exitcode"}, flags...)...)
}

type change struct {
	Actions      []string
	After        map[string]any
	AfterUnknown map[string]any `json:"after_unknown"`
}

// plan saves a plan for applyPlan, checks the actions for an address, and returns its change.
func (w *workspace) plan(address, actions string, flags ...string) change {
	w.t.Helper()
	text := w.run(append([]string{"plan", "-out=saved"}, flags...)...)
	var plan struct {
		Changes []struct {
			Address string
			Change  change
		} `json:"resource_changes"`
	}
	require.NoError(w.t, json.Unmarshal([]byte(w.run("show", "-json", "saved")), &plan))
	var found change
	for _, c := range plan.Changes {
		if c.Address == address {
			found = c.Change
		}
	}
	require.Equal(w.t, actions, strings.Join(found.Actions, ","), text)
	return found
}

func (w *workspace) applyPlan() {
	w.t.Helper()
	w.run("apply", "saved")
}

type instance struct {
	Status     string
	Attributes map[string]any
}

// state returns the stored instance at an address, which has no attributes if there is none.
func (w *workspace) state(address string) instance {
	text, err := os.ReadFile(filepath.Join(w.dir, "terraform.tfstate"))
	require.NoError(w.t, err)
	var state struct {
		Resources []struct {
			Mode, Type, Name string
			Instances        []instance
		}
	}
	require.NoError(w.t, json.Unmarshal(text, &state))
	for _, r := range state.Resources {
		if r.Mode == "managed" && r.Type+"."+r.Name == address && len(r.Instances) > 0 {
			return r.Instances[0]
		}
	}
	return instance{}
}

func (w *workspace) id(address string) string {
	id, _ := w.state(address).Attributes["id"].(string)
	return id
}

// dig follows a dotted path through decoded JSON.
func dig(doc any, path string) any {
	for step := range strings.SplitSeq(path, ".") {
		list, _ := doc.([]any)
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			doc = list[i]
			continue
		}
		object, _ := doc.(map[string]any)
		doc = object[step]
	}
	return doc
}
