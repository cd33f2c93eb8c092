//go:build unix

package lifecycletest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
)

// scenario is one life of the resource. The methods of a folder do nothing after its first failure.
type scenario struct {
	name string
	// waits says that a careful provider sleeps in it, so that it had better run beside the others.
	waits bool
	steps func(*folder)
}

func (s scenario) run(f *folder) error {
	f.configure(f.First)
	s.steps(f)
	return f.err
}

var scenarios = []scenario{
	{name: "deleted_elsewhere", waits: true, steps: deletedElsewhere},
	{name: "second_plan", steps: secondPlan},
	{name: "update", steps: update},
	{name: "import", steps: importObject},
	{name: "drift", steps: drift},
	{name: "destroy_then_create", steps: destroyThenCreate},
	{name: "create_then_destroy", steps: createThenDestroy},
	{name: "unknown_inputs", steps: unknownInputs},
	{name: "lost_reply", steps: lostReply},
	{name: "sigterm_then_apply", steps: stopThenApply(syscall.SIGTERM)},
	{name: "sigterm_then_destroy", steps: sigtermThenDestroy},
	{name: "sigkill_then_apply", steps: stopThenApply(syscall.SIGKILL)},
	{name: "sigkill_then_destroy", steps: sigkillThenDestroy},
}

func (f *folder) apply(want Config, flags ...string) {
	f.run(append([]string{"apply", "-auto-approve"}, flags...)...)
	f.expectTruth("after the apply", want.Truth)
}

func (f *folder) destroy() {
	f.run("destroy", "-auto-approve")
	f.expectTruth("after the destroy", f.Destroyed)
}

func (f *folder) expectTruth(when, want string) {
	if f.err != nil {
		return
	}
	if got := f.Truth(); got != want {
		f.fail("%s the API holds %q, and should hold %q", when, got, want)
	}
}

func (f *folder) expectEmptyPlan(when string) {
	output, err := f.try("plan", "-detailed-exitcode")
	if err != nil {
		f.fail("%s the plan is not empty: %w\n%s", when, err, output)
	}
}

func secondPlan(f *folder) {
	f.apply(f.First)
	f.expectEmptyPlan("after the first apply")
	f.destroy()
}

func update(f *folder) {
	f.apply(f.First)
	f.configure(f.Second)
	f.apply(f.Second)
	f.expectEmptyPlan("after the update")
}

func importObject(f *folder) {
	f.apply(f.First)
	id := f.id()
	if f.ImportID != nil {
		id = f.ImportID(id)
	}
	f.run("state", "rm", f.address)
	f.run("import", f.address, id)
	f.expectEmptyPlan("after the import")

	f.run("state", "rm", f.address)
	f.configure(Config{Text: fmt.Sprintf("import {\n  to = %s\n  id = %s\n}\n", f.address, quote(id))})
	f.run("plan", "-generate-config-out=generated.tf")
	if actions := f.plan(); !slices.Equal(actions, []string{"no-op"}) {
		f.fail("the generated configuration plans %v", actions)
	}
}

func drift(f *folder) {
	if f.Drift == nil {
		f.t.Skip("the case has no Drift")
	}
	f.apply(f.First)
	f.behindTerraform(f.Drift)
	f.apply(f.First)
	f.expectEmptyPlan("after the repair")
}

func deletedElsewhere(f *folder) {
	if f.Remove == nil {
		f.t.Skip("the case has no Remove")
	}
	f.apply(f.First)
	f.behindTerraform(f.Remove)
	f.run("apply", "-auto-approve", "-refresh-only")
	if f.stored() != nil {
		f.fail("the object is gone, and still in the state")
	}
}

func (f *folder) behindTerraform(change func(id string)) {
	id := f.id()
	if f.err != nil {
		return
	}
	change(id)
	if f.Truth() == f.First.Truth {
		f.fail("the case's Truth does not show the change that was made behind Terraform's back")
	}
}

func destroyThenCreate(f *folder) {
	f.apply(f.First)
	f.apply(f.First, "-replace="+f.address)
	f.expectEmptyPlan("after the replacement")
}

func createThenDestroy(f *folder) {
	resourceType, name, _ := strings.Cut(f.address, ".")
	f.write("order_override.tf", fmt.Sprintf("resource %q %q {\n  lifecycle { create_before_destroy = true }\n}\n", resourceType, name))
	f.apply(f.First)
	_, _ = f.try("apply", "-auto-approve", "-replace="+f.address) // An object whose name is unique may refuse.
	f.expectTruth("after the replacement", f.First.Truth)
	f.expectEmptyPlan("after the replacement")
	f.destroy()
}

func unknownInputs(f *folder) {
	if f.Inputs == "" {
		f.t.Skip("the case has no Inputs")
	}
	hideInputs := func(round int) {
		f.write("inputs.tf", fmt.Sprintf(`resource "terraform_data" "inputs" {
  input            = %s
  triggers_replace = %d
}
locals { inputs = terraform_data.inputs.output }
`, f.Inputs, round))
	}
	hideInputs(1)
	f.apply(f.First)
	id := f.id()

	hideInputs(2)
	if actions := f.plan(); slices.Contains(actions, "delete") {
		f.fail("inputs that are not known yet plan %v", actions)
	}
	f.apply(f.First)
	if after := f.id(); after != id {
		f.fail("the inputs turned out the same, and the id has changed from %s to %s", id, after)
	}
	f.expectEmptyPlan("once the inputs are known")
}

func lostReply(f *folder) {
	sent := f.proxy.interceptNextWrite(nil)
	_, err := f.try("apply", "-auto-approve")
	select {
	case <-sent:
	default:
		f.fail("no write passed the proxy: %w", errors.Join(err, errUnusedProxy))
	}
	if err != nil {
		f.run("apply", "-auto-approve") // A provider may fail, if the next apply finishes the job.
	}
	f.expectTruth("after the lost reply", f.First.Truth)
	f.destroy()
}

func stopThenApply(signal syscall.Signal) func(*folder) {
	return func(f *folder) {
		f.stopDuringWrite(signal)
		f.expectAdoption()
	}
}

func (f *folder) expectAdoption() {
	if actions := f.plan(); slices.Contains(actions, "delete") {
		f.fail("the next plan does not adopt what was made: it is %v", actions)
	}
	f.apply(f.First)
	f.expectEmptyPlan("after the adoption")
	f.destroy()
}

func sigtermThenDestroy(f *folder) {
	f.stopDuringWrite(syscall.SIGTERM)
	f.destroy()
}

// After a kill the state lacks the resource, so Terraform asks no provider to destroy it.
func sigkillThenDestroy(f *folder) {
	f.stopDuringWrite(syscall.SIGKILL)
	f.run("destroy", "-auto-approve")
	f.apply(f.First)
	f.destroy()
}
