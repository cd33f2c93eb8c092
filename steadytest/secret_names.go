package steadytest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// secrecy is what the name of a field says about its value.
type secrecy int

const (
	// unknown leaves it to the value's shape.
	unknown secrecy = iota
	// public is the user's word that the value is no secret.
	public
	// private is for a field that holds secrets as often as ordinary settings.
	private
	secret
)

// These are tried on names as plainName spells them.
var (
	secretName = regexp.MustCompile(`(password|passwd|passphrase|secret|token|credential|` +
		`(api|auth|access|secret|priv|private|session|shared|account|master|signing|encryption|encrypted|license)key)` +
		`(s|\d|hash|value|data|string|binary|base64|b64|pem|plain|plaintext|confirmation)?$|` +
		`(signature|userdata|kubeconfig|authorization|authorizationheader|cookie|secretid|pwd|psk|jwt|` +
		`rawkey|configdrive|snmpcommunity|kgkey|keycontents|clientkeydata|tempurlsig|tempurlkey)$|` +
		`^(sig|otp|(db|admin|root|user|smtp|default)?pass)$`)
	secretObjectName = regexp.MustCompile(`(secret|secretinfo|privatekey|credentials)$`)
	harmlessToken    = regexp.MustCompile(`(page|next|continuation|pagination|client|idempotency)token$`)
	secretNumberName = regexp.MustCompile(`(password|passwd|passphrase|secret|otp|apikey)$`)
)

// secretPaths end in a name that is ordinary elsewhere.
var secretPaths = [][]string{
	{"md5authenticationkeys", "key"}, // A Compute Engine router has these.
	{"bgpconfig", "md5"},             // A Metal project has this.
	{"identity", "token", "id"},      // This is a Keystone login with a token.
	{"access", "token", "id"},        // This is the reply to a Keystone v2 login.
}

var withoutNesting = strings.NewReplacer(".", "", "[", "", "]", "")

// maxNameLength is how much of a name's end is looked at.
const maxNameLength = 200

// plainName makes api_key, apiKey and Api-Key one name.
func plainName(name string) string {
	name = name[max(0, len(name)-maxNameLength):]
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", ""))
}

// nameTraits is what one name says, wherever in a path it is.
type nameTraits struct {
	plain string
	// userSecret and userPublic come from the options.
	userSecret, userPublic bool
	// secretValue is about the name's own value, and secretObject about all that is nested in it.
	secretValue, secretObject bool
}

// nameRules judges fields by their names. It remembers each name, since a body repeats a few names many times.
type nameRules struct {
	config config
	seen   map[string]nameTraits
}

func newNameRules(c config) nameRules { return nameRules{c, map[string]nameTraits{}} }

func (r nameRules) traits(name string) nameTraits {
	name = name[max(0, len(name)-maxNameLength):]
	t, isSeen := r.seen[name]
	if isSeen {
		return t
	}
	plain := plainName(name)
	// A form spells nesting as user[password], a list of settings as db.password, and a patch as /user/password.
	last := strings.TrimRight(plain, "[]")
	last = last[strings.LastIndexAny(last, "[./")+1:]
	isIn := func(names []string) bool { return slices.Contains(names, plain) || slices.Contains(names, last) }
	joined := withoutNesting.Replace(plain)
	t = nameTraits{
		plain:        plain,
		userSecret:   isIn(r.config.secretFields),
		userPublic:   isIn(r.config.publicFields),
		secretValue:  (secretName.MatchString(last) || secretName.MatchString(joined)) && !harmlessToken.MatchString(joined),
		secretObject: secretObjectName.MatchString(last),
	}
	r.seen[name] = t
	return t
}

// anyName reports whether the test holds for the field's label or for a name in its path.
func (r nameRules) anyName(at field, test func(nameTraits) bool) bool {
	if at.label != "" && test(r.traits(at.label)) {
		return true
	}
	return slices.ContainsFunc(at.path, func(name string) bool { return test(r.traits(name)) })
}

func (r nameRules) endsWith(at field, names ...string) bool {
	start := len(at.path) - len(names)
	return start >= 0 && slices.EqualFunc(at.path[start:], names, func(name, want string) bool { return r.traits(name).plain == want })
}

func (r nameRules) secrecy(at field) secrecy {
	switch {
	case r.anyName(at, func(t nameTraits) bool { return t.userSecret }):
		return secret
	case r.anyName(at, func(t nameTraits) bool { return t.userPublic }):
		return public
	case r.anyName(at, func(t nameTraits) bool { return t.secretObject }),
		r.traits(at.name()).secretValue,
		r.traits(at.label).secretValue,
		at.name() == "auth" && slices.Contains(at.path, "auths"), // This is Docker's login to a registry.
		slices.ContainsFunc(secretPaths, func(path []string) bool { return r.endsWith(at, path...) }):
		return secret
	case r.isInstanceMetadata(at):
		return private
	}
	return unknown
}

// isInstanceMetadata knows Compute Engine's metadata, where people keep scripts and passwords under any key.
func (r nameRules) isInstanceMetadata(at field) bool {
	if at.label == "" || !r.endsWith(at, "items", "value") {
		return false
	}
	// The body of setMetadata has the items at its top.
	return len(at.path) == 2 || strings.HasSuffix(r.traits(at.path[len(at.path)-3]).plain, "metadata")
}

// isSecretNumber is narrower than secrecy, because a number under a name such as "tokens" is a count.
func (r nameRules) isSecretNumber(at field) bool {
	if r.secrecy(at) != secret {
		return false
	}
	return r.anyName(at, func(t nameTraits) bool { return t.userSecret }) ||
		secretNumberName.MatchString(plainName(at.name())) ||
		secretNumberName.MatchString(plainName(at.label))
}

// zeroSecretNumber scrubs a number. A placeholder in its place would not decode as one.
func (r nameRules) zeroSecretNumber(at field, number json.Number) json.Number {
	if r.isSecretNumber(at) {
		return "0"
	}
	return number
}
