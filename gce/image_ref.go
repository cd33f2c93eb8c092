package gce

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
)

// imageRef names one image or one family, in full.
type imageRef struct {
	project, name string
	family        bool
}

func (r imageRef) path() []string {
	if r.family {
		return []string{"projects", r.project, "global", "images", "family", r.name}
	}
	return []string{"projects", r.project, "global", "images", r.name}
}

func (r imageRef) String() string { return strings.Join(r.path(), "/") }

func defaultPublicProjects() map[string]string {
	return map[string]string{
		"centos":        "centos-cloud",
		"coreos":        "coreos-cloud",
		"debian":        "debian-cloud",
		"fedora-coreos": "fedora-coreos-cloud",
		"opensuse":      "opensuse-cloud",
		"rhel":          "rhel-cloud",
		"rocky-linux":   "rocky-linux-cloud",
		"sles":          "suse-cloud",
		"ubuntu":        "ubuntu-os-cloud",
		"windows":       "windows-cloud",
		"windows-sql":   "windows-sql-cloud",
	}
}

// parse returns what ref may mean, likeliest first. If exact, there is one
// meaning and it needs no look-up.
func (s *ImageService) parse(project, ref string) (meanings []imageRef, exact bool, err error) {
	if err := checkProject(project); err != nil {
		return nil, false, err
	}
	relative := s.api.relativeLink(ref)
	parts := strings.Split(relative, "/")
	name := parts[len(parts)-1]
	prefix := parts[:len(parts)-1]
	qualified := len(prefix) > 2 && prefix[0] == "projects"
	if qualified {
		project, prefix = prefix[1], prefix[2:]
	}

	switch form := strings.Join(prefix, "/"); {
	case relative != ref && !qualified:
	case form == "global/images" || form == "global/images/family":
		meanings, exact = []imageRef{{project, name, form != "global/images"}}, true
	case qualified:
	case form == "family":
		meanings = inProjects(s.searchOrder(project, name), name, true)
	case len(prefix) == 1:
		project = form
		meanings = []imageRef{{project, name, false}, {project, name, true}}
	case len(prefix) == 0:
		projects := s.searchOrder(project, name)
		meanings = append(inProjects(projects, name, false), inProjects(projects, name, true)...)
	}
	if len(meanings) == 0 || checkProject(project) != nil || checkNameOrID("image", name) != nil {
		return nil, false, rest.Invalid("image", "%.200q is not an image or family: want NAME, PROJECT/NAME, family/NAME, "+
			"[projects/PROJECT/]global/images/[family/]NAME or a Compute Engine link, with names in lower case", ref)
	}
	return meanings, exact, nil
}

// searchOrder returns the own project, then each public one whose key is part
// of name, longest key first.
func (s *ImageService) searchOrder(own, name string) []string {
	keys := slices.SortedFunc(maps.Keys(s.public), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b))
	})
	projects := []string{own}
	for _, key := range keys {
		if strings.Contains(name, key) && !slices.Contains(projects, s.public[key]) {
			projects = append(projects, s.public[key])
		}
	}
	return projects
}

func inProjects(projects []string, name string, family bool) []imageRef {
	refs := make([]imageRef, len(projects))
	for i, project := range projects {
		refs[i] = imageRef{project, name, family}
	}
	return refs
}
