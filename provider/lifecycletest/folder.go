//go:build unix

package lifecycletest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// commandTimeout leaves a provider room to wait out a write in doubt.
const commandTimeout = 10 * time.Minute

// folder is a Terraform directory with an API of its own.
type folder struct {
	Case
	t                       *testing.T
	terraform, dir, address string
	env                     []string
	proxy                   *proxy
	err                     error // It is the first failure.
}

func newFolder(t *testing.T, terraform string, test Test) *folder {
	if test.Source == "" || test.Provider == "" || test.SetUp == nil || strings.Count(test.Address, ".") != 1 {
		t.Fatal("lifecycletest: a Test needs a Source, a Provider, SetUp, and an Address of the form TYPE.NAME")
	}
	f := &folder{Case: test.SetUp(t), t: t, terraform: terraform, dir: t.TempDir(), address: test.Address}
	if f.Truth == nil || f.First.Truth == f.Second.Truth {
		t.Fatal("lifecycletest: a Case needs a Truth, and two configurations whose truths differ")
	}
	f.proxy = startProxy(t, f.URL, f.IsWrite)

	name, plugins := path.Base(test.Source), t.TempDir()
	executable, err := filepath.Abs(test.Provider)
	f.err = errors.Join(err, os.Symlink(executable, filepath.Join(plugins, "terraform-provider-"+name)))
	// With no other way to install a provider, Terraform contacts no registry.
	f.write("cli.tfrc", fmt.Sprintf("provider_installation {\n  dev_overrides { %q = %q }\n}\n", test.Source, plugins))
	f.write("provider.tf", fmt.Sprintf("terraform {\n  required_providers {\n    %s = { source = %q }\n  }\n}\n", name, test.Source))
	if f.Prelude != nil {
		f.write("prelude.tf", f.Prelude(f.proxy.url))
	}
	f.write("inputs.tf", fmt.Sprintf("locals {\n  inputs = %s\n}\n", cmp.Or(f.Inputs, "{}")))
	f.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + f.dir, "TF_CLI_CONFIG_FILE=" + filepath.Join(f.dir, "cli.tfrc"),
		"CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0", "TF_DISABLE_PLUGIN_TLS=1",
		"TF_CLI_ARGS_plan=-no-color", "TF_CLI_ARGS_apply=-no-color", "TF_CLI_ARGS_destroy=-no-color", "TF_CLI_ARGS_import=-no-color",
	}
	if f.Env != nil {
		f.env = append(f.env, f.Env(f.proxy.url)...)
	}
	return f
}

func (f *folder) fail(format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
}

func (f *folder) write(name, text string) {
	if err := os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o600); err != nil {
		f.fail("%w", err)
	}
}

func (f *folder) configure(c Config) { f.write("main.tf", c.Text) }

// quote returns text as a string in HCL, which has JSON's escapes and two of its own.
func quote(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(string(quoted))
}

// command returns Terraform in a process group of its own, which its provider joins.
func (f *folder) command(ctx context.Context, output *bytes.Buffer, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, f.terraform, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = f.dir, f.env, output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// try runs a command that may fail.
func (f *folder) try(args ...string) (string, error) {
	if f.err != nil {
		return "", f.err
	}
	ctx, cancel := context.WithTimeout(f.t.Context(), commandTimeout)
	defer cancel()
	var output bytes.Buffer
	err := f.command(ctx, &output, args...).Run()
	return output.String(), err
}

func (f *folder) run(args ...string) string {
	output, err := f.try(args...)
	if err != nil {
		f.fail("terraform %s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return output
}

// stopDuringWrite starts an apply, and stops it once the API has taken its first write, of which the provider
// has not heard. Like a CI system, it sends SIGTERM to Terraform alone, and SIGKILL to the provider too.
func (f *folder) stopDuringWrite(signal syscall.Signal) {
	if f.err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(f.t.Context(), commandTimeout)
	defer cancel()
	sent := f.proxy.interceptNextWrite(ctx.Done())
	var output bytes.Buffer
	apply := f.command(ctx, &output, "apply", "-auto-approve")
	if err := apply.Start(); err != nil {
		f.fail("%w", err)
		return
	}
	ended := make(chan error, 1)
	go func() { ended <- apply.Wait() }()
	select {
	case err := <-ended:
		f.fail("no write passed the proxy: %w\n%s", errors.Join(err, errUnusedProxy), &output)
		return
	case <-sent:
	}
	target := apply.Process.Pid
	if signal == syscall.SIGKILL {
		target = -target
	}
	if err := syscall.Kill(target, signal); err != nil {
		f.fail("%w", err)
	}
	<-ended
}

// plan returns what a plan would do to the resource.
func (f *folder) plan() []string {
	f.run("plan", "-out=saved")
	var plan struct {
		Changes []struct {
			Address string
			Change  struct{ Actions []string }
		} `json:"resource_changes"`
	}
	if err := json.Unmarshal([]byte(f.run("show", "-json", "saved")), &plan); err != nil {
		f.fail("reading the plan: %w", err)
	}
	for _, c := range plan.Changes {
		if c.Address == f.address {
			return c.Change.Actions
		}
	}
	return nil
}

// stored returns the resource's attributes in the state, or nil.
func (f *folder) stored() map[string]any {
	var state struct {
		Resources []struct {
			Mode, Type, Name string
			Instances        []struct{ Attributes map[string]any }
		}
	}
	text, err := os.ReadFile(filepath.Join(f.dir, "terraform.tfstate"))
	if err == nil {
		err = json.Unmarshal(text, &state)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.fail("reading the state: %w", err)
	}
	for _, r := range state.Resources {
		if r.Mode == "managed" && r.Type+"."+r.Name == f.address && len(r.Instances) > 0 {
			return r.Instances[0].Attributes
		}
	}
	return nil
}

func (f *folder) id() string {
	id, _ := f.stored()["id"].(string)
	if id == "" {
		f.fail("the state has no id for %s", f.address)
	}
	return id
}
