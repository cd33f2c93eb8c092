package gce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/steady-sdk/steady/resilient"
)

// TemplateService manages global instance templates.
type TemplateService struct {
	api    *api
	images *ImageService
}

type templateReply = reply[InstanceTemplate]

func global(project string, below ...string) []string {
	return append([]string{"projects", project, "global"}, below...)
}

func templatePath(project, name string) []string { return global(project, "instanceTemplates", name) }

// write returns what all writes of one template share. Its id serves as its
// version, because a template never changes and a new one gets a new id.
func (s *TemplateService) write(project, name string) resilient.Write[*templateReply] {
	path := templatePath(project, name)
	return resilient.Write[*templateReply]{
		Read:          reader[templateReply](s.api, path...),
		Guarded:       true, // All attempts of a call that can still land share one requestId.
		MayBeNoOp:     true,
		ResendTimeout: s.api.operationTimeout,
		Poll:          s.api.Poll,
		History: resilient.History[*templateReply]{
			Memory:    s.api.Memory,
			Key:       strings.Join(path, "/"),
			State:     func(r *templateReply) string { return r.value.ID },
			Versioned: true,
		},
	}
}

// Get reads a template consistently.
//
// GET /projects/{project}/global/instanceTemplates/{name}
func (s *TemplateService) Get(ctx context.Context, project, name string) (*InstanceTemplate, error) {
	if err := cmp.Or(checkProject(project), checkNameOrID("name", name)); err != nil {
		return nil, err
	}
	w := s.write(project, name)
	got, err := w.History.ReadConsistent(ctx, w.Poll, w.Read, nil)
	if err != nil {
		return nil, err
	}
	return unmarked(got.value), nil
}

// Create makes the template, in the form that [TemplateService.Canonical] gives,
// and returns it as read back. If the name is taken, the error matches
// [ErrExists]. After [resilient.ErrOutcomeUnknown] or [resilient.ErrNotConverged]
// the template may exist, and [TemplateService.Apply] finishes the job.
//
// If t has input-only fields, a mark with their digests is added to its description.
// Reads move it to [InstanceTemplate.InputOnly].
//
// POST /projects/{project}/global/instanceTemplates
func (s *TemplateService) Create(ctx context.Context, project string, t InstanceTemplate) (*InstanceTemplate, error) {
	t, err := s.Canonical(ctx, project, t)
	if err != nil {
		return nil, err
	}
	digests, err := digestsOf(t.Name, inputOnlyValues(t.Properties))
	if err != nil {
		return nil, err
	}
	t.Description = withMark(t.Description, digests)
	send := &sender{api: s.api, location: global(project)}
	rules := s.Rules(project)
	exists := fmt.Errorf("instance template %s: %w", t.Name, ErrExists)
	taken := false

	w := s.write(project, t.Name)
	w.Kind = resilient.Create
	w.Want = "instance template " + t.Name + " as written"
	w.Resend = send.shouldResend
	w.Send = func(ctx context.Context) (resilient.Sent, error) {
		sent, err := send.send(ctx, http.MethodPost, global(project, "instanceTemplates"), t)
		taken = isNameTaken(err)
		return sent, err
	}
	w.Check = func(got *templateReply) (resilient.Progress, error) {
		if send.madeAnotherThan(got.value.ID) {
			return resilient.NotYet, nil
		}
		plan, err := rules.Diff(ctx, t, got.raw)
		isAsWritten := len(plan.Changes) == 0 && maps.Equal(unmarked(got.value).InputOnly, digests)
		if err == nil && taken && !isAsWritten {
			err = exists
		}
		return resilient.DoneIf(isAsWritten), err
	}
	w.Describe = func(got *templateReply) string {
		plan, _ := rules.Diff(ctx, t, got.raw) // A failure leaves the description empty.
		return plan.String()
	}

	got, err := resilient.Ensure(ctx, w)
	if isNameTaken(err) && !errors.Is(err, resilient.ErrOutcomeUnknown) {
		return nil, exists
	}
	if err != nil {
		return nil, err
	}
	return unmarked(got.value), nil
}

// Apply makes sure that the template exists, and is safe to repeat. It never
// deletes: if a different template has the name, the error matches
// [ErrNeedsReplace] and comes with that template. So it does if nothing shows
// that the template has an input-only field of t: see [TemplateService.Diff].
//
// GET /projects/{project}/global/instanceTemplates/{name}, then POST if it is missing
func (s *TemplateService) Apply(ctx context.Context, project string, t InstanceTemplate) (*InstanceTemplate, error) {
	w := s.write(project, t.Name)
	if err := w.History.AwaitDoubt(ctx, w.Poll, w.Read); err != nil {
		return nil, err
	}
	have, err := s.Get(ctx, project, t.Name)
	if errors.Is(err, resilient.ErrNotFound) {
		have, err = s.Create(ctx, project, t)
		if !errors.Is(err, ErrExists) {
			return have, err
		}
		w.History.NoteCreate() // The 404 was stale, so the next read waits for the template.
		have, err = s.Get(ctx, project, t.Name)
	}
	if err != nil {
		return nil, resilient.HideNotFound(err)
	}
	return have, s.checkSame(ctx, project, t, *have)
}

// checkSame returns [ErrNeedsReplace] unless have is known to be as wanted.
func (s *TemplateService) checkSame(ctx context.Context, project string, want, have InstanceTemplate) error {
	plan, err := s.Diff(ctx, project, want, have)
	if err != nil || len(plan.Changes) == 0 {
		return err
	}
	visible, err := s.Rules(project).Diff(ctx, want, have)
	if err == nil && len(visible.Changes) == 0 {
		return fmt.Errorf("instance template %s %w: the API never shows these fields, and no mark says that it was made with these values: %v",
			want.Name, ErrNeedsReplace, plan)
	}
	return fmt.Errorf("instance template %s %w: %v", want.Name, ErrNeedsReplace, plan)
}

// Delete removes the template and waits until it is gone. It is safe to repeat.
//
// DELETE /projects/{project}/global/instanceTemplates/{name}
func (s *TemplateService) Delete(ctx context.Context, project, name string) error {
	if err := cmp.Or(checkProject(project), checkNameOrID("name", name)); err != nil {
		return err
	}
	send := &sender{api: s.api, location: global(project)}
	w := s.write(project, name)
	// A name can be used again, so even a delete must follow an earlier call's create.
	if err := w.History.AwaitDoubt(ctx, w.Poll, w.Read); err != nil {
		return err
	}
	w.Kind = resilient.Delete
	w.Want = "instance template " + name + " to be gone"
	w.Resend = send.shouldResend
	w.Send = func(ctx context.Context) (resilient.Sent, error) {
		sent, err := send.send(ctx, http.MethodDelete, templatePath(project, name), nil)
		if err == nil {
			sent.Wait = send.waitForDelete
		}
		return sent, err
	}
	_, err := resilient.Ensure(ctx, w)
	return err
}
