package steadytest

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// minRandomLength is the fewest random characters that are taken for a secret.
const minRandomLength = 20

var (
	// ordinaryName matches the plain names of fields whose values are random and public.
	ordinaryName = regexp.MustCompile(`(id|etag|hash|digest|checksum|fingerprint|thumbprint|sha\d*|md5|crc32c?|integrity|` +
		`cursor|marker|after|before|next|offset|(page|next|continuation|pagination|client|idempotency)token|nonce|` +
		`version|revision|serial|serialnumber|name|slug|arn|(public|pub|ssh|host|idempotency|cache)key|` +
		`cert|certificate|csr|contenttype|boundary)(s|\d)?$|^(n|x|y|x5[ct].*|ifmatch|ifnonematch)$`)
	// tellingName matches the plain names under which even hexadecimal is likely to be a secret.
	tellingName = regexp.MustCompile(`keys?$|^auth$|secret|token|passw|credential`)
	// lookupKey matches names that end in "key" in the sense of a database.
	lookupKey = regexp.MustCompile(`(object|partition|row|sort|primary|foreign|create|dedupe?|unique)keys?$`)
	// nameBefore finds the name in text that ends in name= or "name": ".
	nameBefore = regexp.MustCompile(`([\w-]+)["']?\s*[=:]\s*\[?["']?$`)

	publicShapes = []*regexp.Regexp{
		regexp.MustCompile(`-----BEGIN [\w ]*(?:CERTIFICATE|PUBLIC KEY|CRL|PARAMETERS|SIGNATURE|PKCS7)[\w ]*-----[^-]*`),
		// The base64 of an SSH public key starts with the name of its type.
		regexp.MustCompile(`AAAA(?:B3NzaC1|C3NzaC1|E2VjZHNh|GnNrLXNzaC1|InNrLWVjZHNh)[\w+/]*=*`),
		regexp.MustCompile(`\b(?i:sha\d+|md5|h1)[:-][\w+/-]+=*`),
		regexp.MustCompile(`data:(?:image|font)/[\w.+-]+;base64,[\w+/]*=*`),
	}
	uuid = regexp.MustCompile(`^(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	// typedID matches an id that starts with its type, such as cus_ and 14 characters. A token of that form is longer.
	typedID     = regexp.MustCompile(`^[a-z]{2,8}_[A-Za-z0-9]{14,27}$`)
	tokenPrefix = regexp.MustCompile(`^(?:sk|rk|key|tok|token|pat|api|secret)_`)
)

// place names one side of an exchange.
type place struct{ side, method, url string }

// suspect is a value that looks like a secret, and that nothing has scrubbed.
type suspect struct {
	place
	at       field
	what     string
	word     string // It is empty unless the value is a word of text. It is never printed.
	isBinary bool
}

// suspects collects them over a recording.
type suspects struct {
	list []suspect
	// ids holds the random words that have an ordinary name somewhere, and so may appear anywhere.
	ids map[string]bool
}

func (s *suspects) add(p place, at field, what string) {
	at.path = slices.Clone(at.path)
	s.list = append(s.list, suspect{place: p, at: at, what: what})
}

func (s *suspects) addBinary(p place, at field, what string) {
	s.add(p, at, what)
	s.list[len(s.list)-1].isBinary = true
}

// inspect notes the words of scrubbed text that look like secrets, and returns where they are.
func (s *suspects) inspect(rules nameRules, p place, at field, text string, isRead map[string]bool) []span {
	var candidates []span
	for _, word := range findWords(text) {
		if word.end-word.start >= minRandomLength && !isRead[text[word.start:word.end]] {
			candidates = append(candidates, word)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	if s.ids == nil {
		s.ids = map[string]bool{}
	}
	publicText := findMatches(slices.Concat(publicShapes, rules.config.publicPatterns), text)
	var found []span
	for _, candidate := range candidates {
		word := text[candidate.start:candidate.end]
		name := nameOf(at, text, candidate)
		plain := rules.traits(name).plain
		isOrdinary := ordinaryName.MatchString(plain) || rules.traits(name).userPublic
		isTelling := tellingName.MatchString(plain) && !lookupKey.MatchString(plain) && !isOrdinary
		parts := randomPartsOf(word, isTelling)
		if len(parts) == 0 || isPublicData(word) {
			continue
		}
		for _, part := range parts {
			where := span{candidate.start + part.start, candidate.start + part.end}
			value := text[where.start:where.end]
			switch {
			case isOrdinary:
				s.ids[value] = true
			case !covers(publicText, where):
				s.add(p, at, fmt.Sprintf("%d characters that look like a secret", len(value)))
				s.list[len(s.list)-1].word = value
				found = append(found, where)
			}
		}
	}
	return found
}

// nameOf returns the name that the text itself gives a word, or else that of its field.
func nameOf(at field, text string, word span) string {
	const reach = 64
	before := nameBefore.FindStringSubmatch(text[max(0, word.start-reach):word.start])
	fieldName := cmp.Or(at.label, at.name())
	if before == nil || ordinaryName.MatchString(plainName(fieldName)) {
		return fieldName
	}
	return before[1]
}

// randomPartsOf returns the segments of a path that look random, or else the whole word if that does.
// Under a telling name, such as "key", a word in one case counts too.
func randomPartsOf(word string, hasTellingName bool) []span {
	var parts []span
	start := 0
	restIsPlain := true
	for segment := range strings.SplitSeq(word, "/") {
		isTypedID := typedID.MatchString(segment) && !tokenPrefix.MatchString(segment)
		if looksRandom(segment) && (!isTypedID || hasTellingName) {
			parts = append(parts, span{start, start + len(segment)})
		} else if !isTypedID && segment != strings.ToLower(segment) {
			restIsPlain = false
		}
		start += len(segment) + 1
	}
	whole := []span{{0, len(word)}}
	switch {
	case hasTellingName && isOneCaseToken(word):
		return whole
	case !restIsPlain && strings.Contains(word, "/") && looksRandom(word) && !isPath(word):
		return whole
	}
	return parts
}

// isPath tells a path from base64 with slashes in it, by a segment that is a word or a version.
func isPath(word string) bool {
	return !strings.ContainsAny(word, "+=") && pathSegment.MatchString(word)
}

var (
	pathSegment  = regexp.MustCompile(`(?:^|/)(?:[a-z_-]{4,}|v\d+|api)/`)
	oneCaseToken = regexp.MustCompile(`^(?:[a-z]+[_-])*(?:[a-z0-9]{24,}|[A-Z0-9]{24,})$`)
)

func isOneCaseToken(word string) bool {
	return oneCaseToken.MatchString(word) && strings.ContainsAny(word, "0123456789")
}

// looksRandom tells random letters of both cases from names in camel case, which have long runs of small letters.
// Hexadecimal and other text in one case is passed over, since ids and digests are written that way.
func looksRandom(word string) bool {
	var length, changes, inSyllables int
	isSeparator := func(r rune) bool { return !isLower(byte(r)) && !isUpper(byte(r)) && !isDigit(byte(r)) }
	for piece := range strings.FieldsFuncSeq(word, isSeparator) {
		if piece == strings.ToLower(piece) || piece == strings.ToUpper(piece) {
			continue
		}
		length += len(piece)
		changes += countChanges(piece)
		for run := range strings.FieldsFuncSeq(piece, func(r rune) bool { return !isLower(byte(r)) }) {
			if len(run) >= 3 && strings.ContainsAny(run, "aeiouy") {
				inSyllables += len(run)
			}
		}
	}
	// Random text changes at about 45 of 100 characters, and has about 10 in syllables.
	return length >= minRandomLength && changes*100 >= length*20 && inSyllables*100 <= length*40
}

// countChanges counts the changes between digits, capitals and small letters, except that after a word's capital.
func countChanges(piece string) int {
	changes := 0
	for i := 1; i < len(piece); i++ {
		before, here := piece[i-1], piece[i]
		if isDigit(before) != isDigit(here) || (isLower(before) && isUpper(here)) {
			changes++
		}
	}
	return changes
}

// isPublicData knows the base64 of a certificate, a public key or a picture.
func isPublicData(word string) bool {
	raw, encoding := decodeBase64(word)
	if encoding == "" {
		return false
	}
	_, notCertificate := x509.ParseCertificate(raw)
	_, notRequest := x509.ParseCertificateRequest(raw)
	_, notPublicKey := x509.ParsePKIXPublicKey(raw)
	return notCertificate == nil || notRequest == nil || notPublicKey == nil || strings.HasPrefix(http.DetectContentType(raw), "image/")
}

// maxSuspectsShown keeps the error for a large recording readable.
const maxSuspectsShown = 10

// err names each suspect's place and the options for it. hider keeps secrets out of the URLs and names.
func (s *suspects) err(hider rewriter) error {
	var lines []string
	isShown := map[string]bool{}
	for _, suspect := range s.list {
		key := strings.Join(suspect.at.path, ".") + " " + suspect.at.label
		if len(suspect.at.path) == 0 {
			key = suspect.side + suspect.url
		}
		if s.ids[suspect.word] || isShown[key] {
			continue
		}
		if len(lines) == maxSuspectsShown {
			lines = append(lines, "There are more.")
			break
		}
		isShown[key] = true
		lines = append(lines, suspect.describe(hider))
	}
	if len(lines) == 0 {
		return nil
	}
	return errors.New("the file was not written, because it may hold a secret:\n" + strings.Join(lines, "\n"))
}

func (s suspect) describe(hider rewriter) string {
	hide := func(text string) string { return printable(hider.text(field{}, text)) }
	found := fmt.Sprintf("- %s %s %s has %s", s.side, s.method, hide(s.url), s.what)
	var path []string
	for _, name := range s.at.path {
		path = append(path, hide(name))
	}
	switch {
	case len(path) > 0:
		name := hide(cmp.Or(s.at.label, s.at.name()))
		return fmt.Sprintf("%s, in %s. Scrub it with WithSecretFields(%q), or allow it with WithPublicFields(%q).",
			found, strings.Join(path, "."), name, name)
	case s.isBinary:
		return found + ". A binary body cannot be scrubbed. Record it with made-up content, which WithPublicPattern can allow."
	}
	return found + ". Scrub it with WithSecrets or WithSecretPattern, or allow it with WithPublicPattern."
}
