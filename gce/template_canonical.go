package gce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/steady-sdk/steady/resilient"
)

// Canonical returns t as [TemplateService.Create] would send it, but for the mark of its
// input-only fields, and writes nothing. It checks t, puts the boot disk first, and turns
// the names of images, networks, subnetworks and scopes into links. Call it before deleting
// a template that t is to replace.
func (s *TemplateService) Canonical(ctx context.Context, project string, t InstanceTemplate) (InstanceTemplate, error) {
	if err := cmp.Or(checkProject(project), t.Validate()); err != nil {
		return InstanceTemplate{}, err
	}
	t.ID = ""
	t.SelfLink = ""
	t.Description = withoutMark(t.Description)
	p := &t.Properties
	var err error
	p.Disks, err = s.canonicalDisks(ctx, project, p.Disks)
	if err != nil {
		return InstanceTemplate{}, err
	}
	p.NetworkInterfaces, err = s.canonicalInterfaces(ctx, project, p.NetworkInterfaces)
	if err != nil {
		return InstanceTemplate{}, err
	}
	p.ServiceAccounts = canonicalAccounts(p.ServiceAccounts)
	return t, nil
}

func (s *TemplateService) canonicalDisks(ctx context.Context, project string, given []AttachedDisk) ([]AttachedDisk, error) {
	var disks []AttachedDisk
	for i, disk := range given {
		params := &disk.InitializeParams
		if disk.Type == scratchDisk {
			params.DiskType = scratchDiskType
		}
		if params.SourceImage != "" {
			link, err := s.images.Canonical(ctx, project, params.SourceImage)
			if err != nil {
				return nil, fmt.Errorf("properties.disks.%d.initializeParams.sourceImage: %w", i, resilient.HideNotFound(err))
			}
			params.SourceImage = link
		}
		if disk.Boot {
			disks = slices.Insert(disks, 0, disk)
		} else {
			disks = append(disks, disk)
		}
	}
	return disks, nil
}

func (s *TemplateService) canonicalInterfaces(ctx context.Context, project string, given []NetworkInterface) ([]NetworkInterface, error) {
	nics := slices.Clone(given)
	for i := range nics {
		nic := &nics[i]
		var err error
		if nic.Network != "" {
			nic.Network, err = s.api.networkLink(project, nic.Network)
		}
		if err == nil && nic.Subnetwork != "" {
			nic.Subnetwork, err = s.api.subnetworkLink(ctx, project, nic.Subnetwork, nic.Network)
		}
		if invalid, ok := errors.AsType[*resilient.ValidationError](err); ok {
			invalid.Field = fmt.Sprintf("properties.networkInterfaces.%d.%s", i, invalid.Field)
		}
		if err != nil {
			return nil, err
		}
	}
	return nics, nil
}

func canonicalAccounts(given []ServiceAccount) []ServiceAccount {
	accounts := slices.Clone(given)
	for i := range accounts {
		account := &accounts[i]
		account.Email = cmp.Or(account.Email, "default")
		account.Scopes = slices.Clone(account.Scopes)
		for j, scope := range account.Scopes {
			account.Scopes[j] = scopeLink(scope)
		}
	}
	return accounts
}
