package steadytest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/DefangLabs/secret-detector/pkg/detectors/github"
	"github.com/DefangLabs/secret-detector/pkg/detectors/mailchimp"
	"github.com/DefangLabs/secret-detector/pkg/detectors/npm"
	"github.com/DefangLabs/secret-detector/pkg/detectors/sendgrid"
	"github.com/DefangLabs/secret-detector/pkg/detectors/slack"
	"github.com/DefangLabs/secret-detector/pkg/detectors/square"
	"github.com/DefangLabs/secret-detector/pkg/detectors/stripe"
	"github.com/DefangLabs/secret-detector/pkg/secrets"
)

// span is a stretch of a text.
type span struct{ start, end int }

// shape is a way in which a secret shows in any text.
type shape struct {
	// clue is in every match. It spares most texts the pattern.
	clue string
	// pattern has the secret in its first group that matched, or else is the secret.
	pattern *regexp.Regexp
}

// privateKeyPEM also matches a key that has been cut short.
var privateKeyPEM = regexp.MustCompile(`(?s)-----BEGIN [\w ]*(?:PRIVATE KEY|Static key)[\w ]*-----.*?(?:-----END [\w ]+-----|$)`)

var secretShapes = []shape{
	{"-----BEGIN", privateKeyPEM},
	// This is a JWT, signed or encrypted.
	{"eyJ", regexp.MustCompile(`\beyJ[\w-]{5,}\.[\w-]*\.[\w-]*(?:\.[\w-]+){0,2}`)},
	// A URL has a password, perhaps with an unescaped slash, or a token in place of the user.
	{"@", regexp.MustCompile(`://[^\s/:\["]*:(?:([^\s/?#"]+)|([^\s"@\d/][^\s"@]{0,64}))@|://([\w-]{20,})@`)},
	{"@tcp(", regexp.MustCompile(`\w:([^\s":]+)@tcp\(`)},
	{"curl", regexp.MustCompile(`\s(?:-u|--user)[ =]["']?[^\s:"']*:([^\s"'$][^\s"']*)`)},
	// The digit tells a credential from a sentence about bearer tokens.
	{"earer ", regexp.MustCompile(`\b[Bb]earer +([\w.~+/-]{5,}\d[\w.~+/-]*=*|[\w.~+/-]*\d[\w.~+/-]{5,}=*)`)},
	// This is a password's hash, as in /etc/shadow.
	{"$", regexp.MustCompile(`\$(?:[156y]|2[abxy]|apr1|argon2\w+)\$[\w./$=,+-]{20,}`)},
}

var (
	basicLogin = regexp.MustCompile(`Basic +([A-Za-z0-9+/]{4,}=*)`)
	tokenWord  = regexp.MustCompile(`https://hooks\.[\w./]+|\w[\w.-]{18,}[\w-]`)

	// tokenDetectors know the tokens of some vendors. The library's other detectors also report ids and digests.
	tokenDetectors = sync.OnceValue(func() []secrets.Detector {
		return []secrets.Detector{
			github.NewDetector(), mailchimp.NewDetector(), npm.NewDetector(), sendgrid.NewDetector(),
			slack.NewDetector(), square.NewDetector(), stripe.NewDetector(),
		}
	})

	// cloudToken has tokens that the library lacks: Google's, Vault's, DigitalOcean's, GitLab's and GitHub's newer ones.
	cloudToken = regexp.MustCompile(`^(?:AIza[\w-]{35}$|ya29\.|GOCSPX-|hv[sbr]\.\w{20}|do[por]_v1_|glpat-|github_pat_)`)
)

// maxTokenLength is the longest word that the library's detectors are asked about.
const maxTokenLength = 256

func isVendorToken(word string) bool {
	if cloudToken.MatchString(word) {
		return true
	}
	if len(word) > maxTokenLength || uuid.MatchString(word) {
		return false
	}
	return slices.ContainsFunc(tokenDetectors(), func(d secrets.Detector) bool {
		found, err := d.ScanMap(map[string]string{"": word})
		return err == nil && len(found) > 0
	})
}

// findSecrets returns the secrets that text shows by their shape, in order and without overlap.
func (r nameRules) findSecrets(text string) []span {
	found := r.findAssignments(text)
	for _, shape := range secretShapes {
		if strings.Contains(text, shape.clue) {
			found = append(found, findGroups(shape.pattern, text)...)
		}
	}
	for _, login := range findGroups(basicLogin, text) {
		raw, _ := decodeBase64(text[login.start:login.end])
		if isText(raw) && slices.Contains(raw, ':') {
			found = append(found, login)
		}
	}
	for _, word := range findGroups(tokenWord, text) {
		if isVendorToken(text[word.start:word.end]) {
			found = append(found, word)
		}
	}
	allowed := findMatches(r.config.publicPatterns, text)
	found = slices.DeleteFunc(found, func(s span) bool { return covers(allowed, s) })
	return joinOverlaps(found)
}

// findGroups returns, for each match, the first group that is not empty. If the pattern has no group, it returns the match.
func findGroups(pattern *regexp.Regexp, text string) []span {
	var found []span
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		if len(match) > 2 {
			match = match[2:]
		}
		for group := range slices.Chunk(match, 2) {
			if group[0] < group[1] {
				found = append(found, span{group[0], group[1]})
				break
			}
		}
	}
	return found
}

// findMatches returns what the patterns match, in order and without overlap.
func findMatches(patterns []*regexp.Regexp, text string) []span {
	var found []span
	for _, pattern := range patterns {
		for _, match := range pattern.FindAllStringIndex(text, -1) {
			found = append(found, span{match[0], match[1]})
		}
	}
	return joinOverlaps(found)
}

func joinOverlaps(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var joined []span
	for _, s := range spans {
		last := len(joined) - 1
		if last >= 0 && s.start < joined[last].end {
			joined[last].end = max(joined[last].end, s.end)
			continue
		}
		joined = append(joined, s)
	}
	return joined
}

// covers reports whether s lies within one of the ordered spans.
func covers(spans []span, s span) bool {
	i, _ := slices.BinarySearchFunc(spans, s.end, func(other span, end int) int { return cmp.Compare(other.end, end) })
	return i < len(spans) && spans[i].start <= s.start
}

// replaceSpans returns text with what replace gives for each of the ordered spans.
func replaceSpans(text string, spans []span, replace func(s span, old string) string) string {
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	end := 0
	for _, s := range spans {
		out.WriteString(text[end:s.start])
		out.WriteString(replace(s, text[s.start:s.end]))
		end = s.end
	}
	out.WriteString(text[end:])
	return out.String()
}
