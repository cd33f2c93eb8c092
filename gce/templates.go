package gce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/steady-sdk/steady/internal/readback"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// TemplateService manages global instance templates.
type TemplateService struct {
	api    *api
	images *ImageService
}

func global(project string, below ...string) []string {
	return append([]string{"projects", project, "global"}, below...)
}

func templatePath(project, name string) ([]string, error) {
	return global(project, "instanceTemplates", name), cmp.Or(checkProject(project), checkNameOrID("name", name))
}

// Get reads a template consistently.
func (s *TemplateService) Get(ctx context.Context, project, name string) (*InstanceTemplate, error) {
	path, err := templatePath(project, name)
	if err != nil {
		return nil, err
	}
	return getConsistent[InstanceTemplate](ctx, s.api, path)
}

// Create makes the template, with each image in canonical form, and returns it
// as read back. If the name is taken, the error matches [ErrExists]. After
// [resilient.ErrOutcomeUnknown] or [resilient.ErrNotConverged] the template
// may exist, and [TemplateService.Apply] finishes the job.
func (s *TemplateService) Create(ctx context.Context, project string, t InstanceTemplate) (*InstanceTemplate, error) {
	if err := cmp.Or(checkProject(project), checkName("name", t.Name)); err != nil {
		return nil, err
	}
	t.ID, t.SelfLink = "", ""
	t.Properties.Disks = slices.Clone(t.Properties.Disks)
	for i := range t.Properties.Disks {
		params := &t.Properties.Disks[i].InitializeParams
		if params.SourceImage == "" {
			continue
		}
		var err error
		if params.SourceImage, err = s.images.Canonical(ctx, project, params.SourceImage); err != nil {
			return nil, fmt.Errorf("properties.disks.%d.initializeParams.sourceImage: %w", i, rest.Incidental(err))
		}
	}

	err := s.write(ctx, project, http.MethodPost, global(project, "instanceTemplates"), t)
	taken := errors.Is(err, resilient.ErrConflict)
	exists := fmt.Errorf("instance template %s: %w", t.Name, ErrExists)
	if taken && !errors.Is(err, resilient.ErrOutcomeUnknown) {
		return nil, exists
	}
	rules := s.Rules(project)
	read := readback.Reader[reply[InstanceTemplate]](s.api.Client, global(project, "instanceTemplates", t.Name))
	got, err := readback.Confirm(ctx, s.api.Client, rest.Incidental(err), "instance template "+t.Name+" as written", read,
		func(got *reply[InstanceTemplate]) (bool, error) {
			plan, err := rules.Diff(ctx, t, got.raw)
			if err == nil && taken && len(plan.Changes) > 0 {
				err = exists
			}
			return len(plan.Changes) == 0, err
		})
	if err != nil {
		return nil, err
	}
	return &got.value, nil
}

// Apply makes sure that the template exists, and is safe to repeat. It never
// deletes: if a different template has the name, the error matches
// [ErrNeedsReplace] and comes with that template.
func (s *TemplateService) Apply(ctx context.Context, project string, t InstanceTemplate) (*InstanceTemplate, error) {
	have, err := s.Get(ctx, project, t.Name)
	if errors.Is(err, resilient.ErrNotFound) {
		if have, err = s.Create(ctx, project, t); !errors.Is(err, ErrExists) {
			return have, err
		}
		have, err = s.Get(ctx, project, t.Name)
	}
	if err != nil {
		return nil, rest.Incidental(err)
	}
	plan, err := s.Rules(project).Diff(ctx, t, have)
	if err == nil && len(plan.Changes) > 0 {
		err = fmt.Errorf("instance template %s %w: %v", t.Name, ErrNeedsReplace, plan)
	}
	return have, err
}

// Delete removes the template and waits until it is gone. It is safe to repeat.
func (s *TemplateService) Delete(ctx context.Context, project, name string) error {
	path, err := templatePath(project, name)
	if err != nil {
		return err
	}
	err = s.write(ctx, project, http.MethodDelete, path, nil)
	if failed, ok := errors.AsType[*OperationError](err); ok && failed.StatusCode == http.StatusNotFound {
		err = nil
	}
	return readback.ConfirmGone(ctx, s.api.Client, err, path)
}

func (s *TemplateService) write(ctx context.Context, project, method string, path []string, body any) error {
	send := &sender{api: s.api}
	_, err := readback.Retry(ctx, s.api.patient, func(ctx context.Context) (*operation, error) {
		op, err := send.start(ctx, method, path, body)
		if err != nil {
			return nil, err
		}
		return op, s.api.await(ctx, global(project), op)
	}, send.again)
	return err
}
