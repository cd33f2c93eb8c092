package steadytest

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// The kinds of placeholder. In a file they read __SECRET_1__, __RANDOM_2__ and so on.
const (
	kindSecret = "SECRET"
	kindRandom = "RANDOM"
	kindOrigin = "ORIGIN"
)

// minFreeValue is the shortest value that is replaced outside its own field. A shorter one would match ordinary text.
const minFreeValue = 6

var (
	placeholder = regexp.MustCompile(`__(?:SECRET|RANDOM|ORIGIN)(?:_\d+)?__`)

	// These are steady's create keys, cache busters and request markers, and the usual names of idempotency keys.
	usualRandom = []*regexp.Regexp{
		regexp.MustCompile(`\b([a-z2-7]{26}|[A-Z2-7]{26})\b`),
		regexp.MustCompile(`nocache_([a-z0-9]{16,})`),
		regexp.MustCompile(`steady-create-([0-9a-f]{32})`),
		regexp.MustCompile(`(?i)^(?:request_?id|client_?token|idempotency_?key)=(.+)`),
	}

	// These are tried on names as plainName spells them.
	secretName = regexp.MustCompile(`(password|passwd|passphrase|secret|token|signature|userdata|kubeconfig|credentials?|` +
		`authorization|cookie|(api|auth|access|secret|private|session)key)$`)
	secretObjectName = regexp.MustCompile(`(secret|privatekey|credentials)$`)
	harmlessToken    = regexp.MustCompile(`(page|next|continuation|client|idempotency)token$`)
)

// plainName makes api_key, apiKey and Api-Key one name.
func plainName(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", ""))
}

// scrubber learns which values must not go into a file, and puts placeholders in their place.
type scrubber struct {
	config config
	kinds  map[string]string // It maps each value to the kind of its placeholder.
	// fromServer holds text that looks random but came in a reply first, as an id does.
	fromServer map[string]bool
}

func newScrubber(c config) *scrubber {
	s := &scrubber{config: c, kinds: map[string]string{}, fromServer: map[string]bool{}}
	for _, secret := range c.secrets {
		if secret != "" {
			s.kinds[secret] = kindSecret
		}
	}
	return s
}

func (s *scrubber) isSecret(names []string) bool {
	for i, name := range names {
		name = plainName(name)
		if slices.Contains(s.config.secretFields, name) || secretObjectName.MatchString(name) {
			return true
		}
		if i == len(names)-1 && secretName.MatchString(name) && !harmlessToken.MatchString(name) {
			return true
		}
	}
	return false
}

func (s *scrubber) learnSecret(value string) {
	if len(value) >= minFreeValue {
		s.kinds[value] = kindSecret
	}
}

// learnCredentials notes what a request authenticates with, in case a reply echoes it.
func (s *scrubber) learnCredentials(req *http.Request) {
	for name, values := range req.Header {
		if !s.isSecret([]string{name}) {
			continue
		}
		for _, value := range values {
			// The last word is the credential in "Bearer x", and the only word in most other headers.
			s.learnSecret(value[strings.LastIndexByte(value, ' ')+1:])
		}
	}
	for _, cookie := range req.Cookies() {
		s.learnSecret(cookie.Value)
	}
	_, password, _ := req.BasicAuth()
	s.learnSecret(password)
	s.kinds[originOf(req.URL)] = kindOrigin
}

func (s *scrubber) learnRequest(r request) {
	r.URL = "" // An id in a path may look random, but it names the object and must be compared.
	r.rewrite(func(names []string, text string) string {
		if s.isSecret(names) {
			s.learnSecret(text)
		}
		for _, value := range s.randomParts(names, text) {
			if s.kinds[value] == "" && !s.fromServer[value] {
				s.kinds[value] = kindRandom
			}
		}
		return text
	})
}

func (s *scrubber) learnResponse(r response) {
	r.rewrite(func(names []string, text string) string {
		if s.isSecret(names) {
			s.learnSecret(text)
		}
		for _, value := range s.randomParts(names, text) {
			s.fromServer[value] = true
		}
		return text
	})
}

func (s *scrubber) randomParts(names []string, text string) (parts []string) {
	if len(names) > 0 {
		text = names[len(names)-1] + "=" + text
	}
	for _, pattern := range slices.Concat(usualRandom, s.config.random) {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			if part := match[min(len(match)-1, 1)]; part != "" {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

// replacer returns a rewriter that calls name for each value that it has learned, in plain or URL-escaped form.
func (s *scrubber) replacer(name func(value string) string) rewriter {
	spellings := map[string]string{}
	for value := range s.kinds {
		spellings[url.QueryEscape(value)] = value
		spellings[url.PathEscape(value)] = value
		spellings[value] = value
	}
	// The longest comes first, so that no value is cut short by another that it starts with.
	ordered := slices.SortedFunc(maps.Keys(spellings), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for i, spelling := range ordered {
		pairs = append(pairs, spelling, fmt.Sprintf("__SECRET_%d__", i))
	}
	marker := strings.NewReplacer(pairs...)
	valueOf := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		valueOf[pairs[i+1]] = spellings[pairs[i]]
	}
	return func(names []string, text string) string {
		if text != "" && s.isSecret(names) {
			return name(text)
		}
		// Marking first lets name see the values in the order in which they appear.
		return placeholder.ReplaceAllStringFunc(marker.Replace(text), func(mark string) string { return name(valueOf[mark]) })
	}
}

func (s *scrubber) kindOf(value string) string { return cmp.Or(s.kinds[value], kindSecret) }

// hide is for showing a request. Its placeholders have no numbers.
func (s *scrubber) hide(r request) request {
	return r.rewrite(s.replacer(func(value string) string { return "__" + s.kindOf(value) + "__" }))
}

// scrub returns the exchanges as they go into a file. Only a value that appears more than
// once gets a number, so that one more cache buster does not renumber the whole file.
func (s *scrubber) scrub(exchanges []exchange) []exchange {
	uses := map[string]int{}
	rewriteAll(exchanges, s.replacer(func(value string) string {
		uses[value]++
		return ""
	}))
	names, numbered := map[string]string{}, map[string]int{}
	return rewriteAll(exchanges, s.replacer(func(value string) string {
		kind := s.kindOf(value)
		if uses[value] == 1 {
			return "__" + kind + "__"
		}
		if names[value] == "" {
			numbered[kind]++
			names[value] = fmt.Sprintf("__%s_%d__", kind, numbered[kind])
		}
		return names[value]
	}))
}

func rewriteAll(exchanges []exchange, f rewriter) []exchange {
	out := make([]exchange, len(exchanges))
	for i, x := range exchanges {
		out[i] = exchange{x.Request.rewrite(f), x.Response.rewrite(f)}
	}
	return out
}
