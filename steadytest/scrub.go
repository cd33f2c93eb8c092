package steadytest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// minFreeValue is the shortest value that is replaced outside its own field. A shorter one would match ordinary text.
const minFreeValue = 6

// These are steady's create keys, cache busters and request markers, and the usual names of idempotency keys.
var usualRandom = []*regexp.Regexp{
	regexp.MustCompile(`\b([a-z2-7]{26}|[A-Z2-7]{26})\b`),
	regexp.MustCompile(`nocache_([a-z0-9]{16,})`),
	regexp.MustCompile(`steady-create-([0-9a-f]{32})`),
	regexp.MustCompile(`(?i)^(?:request_?id|client_?token|idempotency_?key)=(.+)`),
}

// scrubber learns which values must not go into a file, and puts placeholders in their place.
type scrubber struct {
	nameRules
	kinds map[string]string // It maps each value to the kind of its placeholder.
	// fromServer holds text that looks random but came in a reply first, as an id does.
	fromServer map[string]bool
}

func newScrubber(c config) *scrubber {
	s := &scrubber{nameRules: newNameRules(c), kinds: map[string]string{}, fromServer: map[string]bool{}}
	for _, secret := range c.secrets {
		if secret != "" {
			s.kinds[secret] = kindSecret
		}
	}
	return s
}

func (s *scrubber) learnSecret(value string) {
	// A secret that was found in a URL or after "Bearer" can appear elsewhere without them.
	unescaped, _ := url.PathUnescape(value)
	bare := value[len(authScheme.FindString(value)):]
	for _, form := range []string{value, unescaped, bare} {
		if len(form) >= minFreeValue && !isMask(form) {
			s.kinds[form] = kindSecret
		}
	}
}

// isMask knows the asterisks that a server sends in place of a secret.
func isMask(value string) bool { return strings.Trim(value, "*") == "" }

func (s *scrubber) learnHeaders(header http.Header) {
	for name, values := range header {
		if s.secrecy(field{path: []string{name}}) != secret || strings.HasSuffix(name, "Cookie") {
			continue
		}
		for _, value := range values {
			// The last word is the credential in "Bearer x", and the only word in most other headers.
			s.learnSecret(value[strings.LastIndexByte(value, ' ')+1:])
		}
	}
}

// learnCredentials notes what a request authenticates with, in case a reply echoes it.
func (s *scrubber) learnCredentials(req *http.Request) {
	s.learnHeaders(req.Header)
	for _, cookie := range req.Cookies() {
		s.learnSecret(cookie.Value)
	}
	user, password, _ := req.BasicAuth()
	s.learnSecret(password)
	if password == "" {
		s.learnSecret(user) // Some APIs take their key as the user's name.
	}
	s.kinds[originOf(req.URL)] = kindOrigin
}

// learnIssuedCredentials notes the secrets in a reply's headers, in case a body repeats them.
func (s *scrubber) learnIssuedCredentials(resp *http.Response) {
	for name, values := range resp.Header {
		if s.secrecy(field{path: []string{name}}) == secret && name != "Set-Cookie" {
			s.learnUnlessWord(values...)
		}
	}
	for _, cookie := range resp.Cookies() {
		s.learnUnlessWord(cookie.Value)
	}
}

// learnUnlessWord is for values that are only likely to be secret. To replace a word everywhere would garble the file.
func (s *scrubber) learnUnlessWord(values ...string) {
	for _, value := range values {
		if !plainWord.MatchString(value) {
			s.learnSecret(value)
		}
	}
}

func (s *scrubber) learnRequest(r request) {
	s.secretLearner().request(r)
	r.URL = "" // An id in a path may look random, but it names the object and must be compared.
	rewriter{text: func(at field, text string) string {
		for _, value := range s.randomParts(at, text) {
			if s.kinds[value] == "" && !s.fromServer[value] {
				s.kinds[value] = kindRandom
			}
		}
		return text
	}}.request(r)
}

func (s *scrubber) learnResponse(r response) {
	s.secretLearner().response(r)
	rewriter{text: func(at field, text string) string {
		for _, value := range s.randomParts(at, text) {
			s.fromServer[value] = true
		}
		return text
	}}.response(r)
}

// secretLearner returns a rewriter that is run only for the secrets that it meets.
func (s *scrubber) secretLearner() rewriter {
	c := newCleaner(s, nil)
	c.isLearning = true
	number := func(at field, number json.Number) json.Number {
		if s.isSecretNumber(at) {
			s.learnSecret(number.String())
		}
		return number
	}
	binary := func(at field, raw []byte) payload {
		if s.secrecy(at) == secret {
			s.learnSecret(string(raw))
		}
		return payload{}
	}
	return rewriter{text: c.text, number: number, binary: binary}
}

func (s *scrubber) randomParts(at field, text string) (parts []string) {
	if len(at.path) > 0 {
		text = at.name() + "=" + text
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

// hider returns a rewriter for what is shown in an error. It also hides what merely looks like a secret.
func (s *scrubber) hider() rewriter {
	c := newCleaner(s, s.kinds)
	c.hidesSuspects = true
	withoutNumbers := func(at field, text string) string {
		return placeholder.ReplaceAllString(c.text(at, text), "__${1}__")
	}
	number := func(at field, number json.Number) json.Number {
		if s.kinds[number.String()] == kindSecret {
			return "0"
		}
		return s.zeroSecretNumber(at, number)
	}
	binary := func(at field, raw []byte) payload {
		if s.secrecy(at) == secret {
			return payload{Text: hiddenSecret}
		}
		return payload{Binary: raw}
	}
	return rewriter{text: withoutNumbers, number: number, binary: binary}
}

// hideSecrets is for the name of the server, which keeps its origin.
func (s *scrubber) hideSecrets(text string) string {
	secrets := map[string]string{}
	for value, kind := range s.kinds {
		if kind == kindSecret {
			secrets[value] = kind
		}
	}
	return placeholder.ReplaceAllString(newCleaner(s, secrets).text(field{}, text), hiddenSecret)
}

// scrub returns the exchanges as they go into a file, or an error if a secret may be left in them.
func (s *scrubber) scrub(exchanges []exchange) (fixtureFile, error) {
	c := newCleaner(s, s.kinds)
	clean := rewriter{text: c.text, number: c.number, binary: c.binary}
	scrubbed := make([]exchange, len(exchanges))
	for i, x := range exchanges {
		c.place = place{"the request", x.Request.Method, x.Request.URL}
		scrubbed[i].Request = clean.request(x.Request)
		c.place.side = "the reply to"
		scrubbed[i].Response = clean.response(x.Response)
	}
	if err := c.suspects.err(s.hider()); err != nil {
		return fixtureFile{}, err
	}
	return renumber(scrubbed, c.standIns), nil
}

// renumber leaves a number only on a placeholder that needs one, so that one more cache
// buster does not renumber the whole file.
func renumber(exchanges []exchange, standIns map[string]standIn) fixtureFile {
	uses := map[string]int{}
	var order []string
	var count func(at field, text string) string
	count = func(at field, text string) string {
		for _, name := range placeholder.FindAllString(text, -1) {
			uses[name]++
			standIn, hasStandIn := standIns[name]
			if uses[name] == 1 {
				order = append(order, name)
				count(field{}, standIn.Text)
			}
			// A stand-in is found by its number, and two fields of an object must not get one name.
			if hasStandIn || at.isName {
				uses[name]++
			}
		}
		return text
	}
	for _, x := range exchanges {
		rewriter{text: count}.exchange(x)
	}

	newNames, numbered := map[string]string{}, map[string]int{}
	for _, name := range order {
		kind := placeholder.FindStringSubmatch(name)[1]
		newNames[name] = "__" + kind + "__"
		if uses[name] > 1 && isNumbered(name) {
			numbered[kind]++
			newNames[name] = fmt.Sprintf("__%s_%d__", kind, numbered[kind])
		}
	}
	rename := func(_ field, text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(name string) string { return newNames[name] })
	}

	file := fixtureFile{Exchanges: make([]exchange, len(exchanges)), StandIns: map[string]standIn{}}
	for i, x := range exchanges {
		file.Exchanges[i] = rewriter{text: rename}.exchange(x)
	}
	for _, name := range order {
		if standIn, hasStandIn := standIns[name]; hasStandIn {
			standIn.Text = rename(field{}, standIn.Text)
			file.StandIns[newNames[name]] = standIn
		}
	}
	return file
}
