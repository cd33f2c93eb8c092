package gce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// ImageService resolves image references. Its look-ups are cached, and shared
// between goroutines.
type ImageService struct {
	api    *api
	public map[string]string
	cache  *imageCache
}

// Image is one concrete image.
type Image struct {
	// Link is projects/PROJECT/global/images/NAME.
	Link   string
	Name   string
	Family string
	// Deprecation is empty, ACTIVE, DEPRECATED, OBSOLETE or DELETED.
	Deprecation string

	project string // the id, even if a number was asked for
}

// Canonical returns projects/P/global/images/NAME or
// projects/P/global/images/family/NAME for any spelling of an image or family.
// A family stays a family. project is that of the resource which holds ref.
//
// A full reference costs no request and is not checked for existence. For a
// shorthand, the error matches [resilient.ErrNotFound] only if every place in
// which it could be answered 404.
func (s *ImageService) Canonical(ctx context.Context, project, ref string) (string, error) {
	found, err := s.find(ctx, project, ref)
	if err != nil {
		return "", err
	}
	return found.String(), nil
}

// Resolve returns the image that ref stands for today, which for a family is
// its newest image that is not deprecated.
//
// GET /projects/{project}/global/images/[family/]{name}
func (s *ImageService) Resolve(ctx context.Context, project, ref string) (*Image, error) {
	found, err := s.find(ctx, project, ref)
	if err != nil {
		return nil, err
	}
	_, image, err := s.first(ctx, ref, []imageRef{found})
	if err != nil {
		return nil, err
	}
	return &image, nil
}

// Equivalent reports whether a and b name the same image, or the same family,
// as an instance template sees it. A family is never equivalent to one of its
// images. Equal strings cost no request. A failed look-up is an error, and one
// that does not match [resilient.ErrNotFound].
func (s *ImageService) Equivalent(ctx context.Context, project, a, b string) (bool, error) {
	return s.compare(ctx, project, a, b, func(x, y imageRef) (bool, error) { return x == y, nil })
}

// Satisfies reports whether a disk that was made from the image observed is
// what desired asks for. Unlike [ImageService.Equivalent], it accepts any
// member of a desired family, however old. If the observed image has been
// deleted from the family's project, nothing can tell, and the answer is true.
func (s *ImageService) Satisfies(ctx context.Context, project, desired, observed string) (bool, error) {
	return s.compare(ctx, project, desired, observed, func(want, have imageRef) (bool, error) {
		if !want.family || have.family || want.project != have.project {
			return want == have, nil
		}
		image, err := s.lookUp(ctx, have)
		if errors.Is(err, resilient.ErrNotFound) {
			return true, nil
		}
		return image.Family == want.name, err
	})
}

// Forget empties the cache, for instance after an image was published.
func (s *ImageService) Forget() { s.cache.answers.Purge() }

func (s *ImageService) compare(ctx context.Context, project, a, b string, same func(a, b imageRef) (bool, error)) (bool, error) {
	if a == b || a == "" || b == "" {
		return a == b, nil
	}
	x, err := s.identify(ctx, project, a)
	if err != nil {
		return false, err
	}
	y, err := s.identify(ctx, project, b)
	if err != nil {
		return false, err
	}
	return same(x, y)
}

// identify is find for comparisons: numbers give way to the names they stand for.
func (s *ImageService) identify(ctx context.Context, project, ref string) (imageRef, error) {
	found, err := s.find(ctx, project, ref)
	hasNumber := idPattern.MatchString(found.project) || idPattern.MatchString(found.name)
	if err != nil || !hasNumber {
		return found, resilient.HideNotFound(err)
	}
	_, image, err := s.first(ctx, ref, []imageRef{found})
	found.project = image.project
	if !found.family {
		found.name = image.Name
	}
	return found, resilient.HideNotFound(err)
}

// canon is the drift.Rule.Canon of an image reference that is stored as given.
func (s *ImageService) canon(project string) func(context.Context, drift.At, any) (any, error) {
	return func(ctx context.Context, _ drift.At, v any) (any, error) {
		ref, ok := v.(string)
		if !ok {
			return nil, rest.Invalid("image", "it is not a string")
		}
		found, err := s.identify(ctx, project, ref)
		return found.String(), err
	}
}

func (s *ImageService) find(ctx context.Context, project, ref string) (imageRef, error) {
	meanings, exact, err := s.parse(project, ref)
	if err != nil {
		return imageRef{}, err
	}
	if exact {
		return meanings[0], nil
	}
	found, _, err := s.first(ctx, ref, meanings)
	return found, err
}

// first returns the first of the meanings that exists. Only a 404 moves on: a
// project that cannot be read might hold an image that hides the later ones.
func (s *ImageService) first(ctx context.Context, ref string, meanings []imageRef) (imageRef, Image, error) {
	for _, meaning := range meanings {
		image, err := s.lookUp(ctx, meaning)
		if err == nil {
			return meaning, image, nil
		}
		if !errors.Is(err, resilient.ErrNotFound) {
			return imageRef{}, Image{}, fmt.Errorf("look up image %q: %w", ref, err)
		}
	}
	// The image may be about to be built, so the next call asks again.
	s.cache.forget(meanings)
	return imageRef{}, Image{}, fmt.Errorf("image %q: %w at any of %v", ref, resilient.ErrNotFound, meanings)
}

func (s *ImageService) lookUp(ctx context.Context, ref imageRef) (Image, error) {
	return s.cache.get(ctx, ref, func(ctx context.Context) (*Image, error) {
		reply, err := s.read(ctx, ref)
		if err != nil {
			return nil, err
		}
		project := ref.project
		if _, below, ok := strings.Cut(reply.SelfLink, "/projects/"); ok && idPattern.MatchString(project) {
			project, _, _ = strings.Cut(below, "/")
		}
		link := imageRef{project: project, name: reply.Name}.String()
		return &Image{Link: link, Name: reply.Name, Family: reply.Family, Deprecation: reply.Deprecated.State, project: project}, nil
	})
}

// read polls past a gateway's 404 or page, which the transport does not retry. The API's
// own 404 is believed at once, since a shorthand expects several.
func (s *ImageService) read(ctx context.Context, ref imageRef) (*imageReply, error) {
	type answer struct {
		image *imageReply
		err   error
	}
	read := func(ctx context.Context) (answer, error) {
		image, err := reader[imageReply](s.api, ref.path()...)(ctx)
		isGateways404 := rest.Status(err) == http.StatusNotFound && rest.IsFromGateway(err)
		if isGateways404 || errors.Is(err, resilient.ErrBadReply) {
			return answer{}, err
		}
		return answer{image, err}, nil
	}
	got, err := resilient.ReadConsistent(ctx, s.api.SingleRead(), read, nil)
	return got.image, cmp.Or(err, got.err)
}

type imageReply struct {
	named
	Family     string `json:"family"`
	Deprecated struct {
		State string `json:"state"`
	} `json:"deprecated"`
}

// checkSubject also knows the route of a family, which answers with one of its images.
func (r *imageReply) checkSubject(path []string) error {
	collection, name := path[:len(path)-1], path[len(path)-1]
	if collection[len(collection)-1] != "family" {
		return r.named.checkSubject(path)
	}
	return cmp.Or(r.checkLocation(collection[:len(collection)-1]), rest.CheckSubject(name, r.Family))
}
