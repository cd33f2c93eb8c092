package gce

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

const (
	persistentDisk  = "PERSISTENT"
	scratchDisk     = "SCRATCH"
	scratchDiskType = "local-ssd"
)

// Validate returns a [resilient.ValidationError] that names, in the API's
// spelling, the first field that would keep the template from starting an instance.
func (t InstanceTemplate) Validate() error {
	p := t.Properties
	errs := []error{
		checkName("name", t.Name),
		checkExtraJSON(p),
		checkDisks(p.Disks),
		checkChoice("properties.scheduling.onHostMaintenance", p.Scheduling.OnHostMaintenance, "MIGRATE", "TERMINATE"),
		checkChoice("properties.scheduling.instanceTerminationAction", p.Scheduling.InstanceTerminationAction, "STOP", "DELETE"),
	}
	for _, path := range t.MissingInputOnly() {
		errs = append(errs, rest.Invalid("properties."+path, "the template that was read has it, and the API never shows it: give its value, or delete it from InputOnly"))
	}
	for i, tag := range p.Tags {
		errs = append(errs, checkName(fmt.Sprint("properties.tags.items.", i), tag))
	}
	for i, nic := range p.NetworkInterfaces {
		errs = append(errs, nic.ExternalAddress.check(fmt.Sprintf("properties.networkInterfaces.%d.accessConfigs", i)))
	}
	return cmp.Or(errs...)
}

func checkExtraJSON(p InstanceProperties) error {
	_, err := json.Marshal(p)
	if invalid, ok := errors.AsType[*resilient.ValidationError](err); ok {
		return invalid
	}
	return err
}

func (a ExternalAddress) check(field string) error {
	hasSettings := a.IP != "" || a.NetworkTier != "" || a.Name != ""
	if hasSettings && !a.Enabled.Or(true) {
		return rest.Invalid(field, "the external address is turned off, yet has settings")
	}
	return checkAddress(field+".0.natIP", a.IP)
}

// checkDisks leaves a template with no disks for the API to refuse.
func checkDisks(disks []AttachedDisk) error {
	bootDisks := 0
	deviceNames := map[string]bool{}
	for i, disk := range disks {
		field := fmt.Sprint("properties.disks.", i)
		if err := disk.check(field); err != nil {
			return err
		}
		if disk.DeviceName != "" && deviceNames[disk.DeviceName] {
			return rest.Invalid(field+".deviceName", "%.80q is used twice", disk.DeviceName)
		}
		deviceNames[disk.DeviceName] = true
		if disk.Boot {
			bootDisks++
		}
	}
	if len(disks) > 0 && bootDisks != 1 {
		return rest.Invalid("properties.disks", "exactly one disk must be the boot disk, and %d are", bootDisks)
	}
	return nil
}

func (d AttachedDisk) check(field string) error {
	err := cmp.Or(
		checkChoice(field+".mode", d.Mode, "READ_WRITE", "READ_ONLY"),
		checkChoice(field+".type", d.Type, persistentDisk, scratchDisk),
		checkChoice(field+".interface", d.Interface, "SCSI", "NVME"),
	)
	params := d.InitializeParams
	switch {
	case err != nil:
		return err
	case params.DiskSizeGB < 0:
		return rest.Invalid(field+".initializeParams.diskSizeGb", "it must not be negative")
	case d.Source != "" && params != (InitializeParams{}):
		return rest.Invalid(field+".source", "an existing disk takes no image, size or type")
	case d.Type == scratchDisk:
		return d.checkScratch(field)
	case params.DiskType == scratchDiskType:
		return rest.Invalid(field+".type", "a %s disk must be of type %s", scratchDiskType, scratchDisk)
	case d.Boot && d.Source == "" && params.SourceImage == "" && !d.hasSnapshot():
		return rest.Invalid(field+".initializeParams.sourceImage", "the boot disk needs an image, a snapshot or an existing disk")
	}
	return nil
}

func (d AttachedDisk) checkScratch(field string) error {
	params := d.InitializeParams
	switch {
	case d.Boot:
		return rest.Invalid(field+".boot", "a scratch disk cannot be the boot disk")
	case d.Source != "" || params.SourceImage != "":
		return rest.Invalid(field+".type", "a scratch disk starts empty, so it takes no image or existing disk")
	}
	return checkChoice(field+".initializeParams.diskType", params.DiskType, scratchDiskType)
}

func (d AttachedDisk) hasSnapshot() bool {
	var extra struct {
		InitializeParams struct{ SourceSnapshot, SourceImage string }
	}
	_ = json.Unmarshal([]byte(d.ExtraJSON), &extra) // checkExtraJSON reports bad JSON.
	return extra.InitializeParams.SourceSnapshot != "" || extra.InitializeParams.SourceImage != ""
}
