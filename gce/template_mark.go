package gce

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// No reply shows a template's input-only fields, so a create records a digest of each in a mark:
//
//	Web servers [steady input-only: disks.0.initializeParams.sourceSnapshot=5f0c6e1d2a9b8c47]
//
// The mark ends the template's own description, which instances do not inherit, as they do its labels and
// metadata. Templates outlive releases, so neither this form nor the way to compute a digest can ever change.

var markPattern = regexp.MustCompile(`(?:^| )\[steady input-only:((?: [\w.]+=[0-9a-f]+)+)\]$`)

// withMark returns the description to send. Without digests it has no mark.
func withMark(description string, digests map[string]string) string {
	if len(digests) == 0 {
		return description
	}
	var entries []string
	for _, path := range slices.Sorted(maps.Keys(digests)) {
		entries = append(entries, path+"="+digests[path])
	}
	mark := "[steady input-only: " + strings.Join(entries, " ") + "]"
	if description == "" {
		return mark
	}
	return description + " " + mark
}

// splitMark is the reverse of withMark.
func splitMark(marked string) (description string, digests map[string]string) {
	match := markPattern.FindStringSubmatch(marked)
	if match == nil {
		return marked, nil
	}
	digests = map[string]string{}
	for entry := range strings.FieldsSeq(match[1]) {
		path, sum, _ := strings.Cut(entry, "=")
		digests[path] = sum
	}
	return strings.TrimSuffix(marked, match[0]), digests
}

func withoutMark(marked string) string {
	description, _ := splitMark(marked)
	return description
}

// unmarked returns a template of the API's, with its mark moved from the description to InputOnly.
func unmarked(t InstanceTemplate) *InstanceTemplate {
	t.Description, t.InputOnly = splitMark(t.Description)
	return &t
}

const (
	digestBytes = 8
	// keyRounds makes each guess at an encryption key slow. It is OWASP's figure for passwords.
	keyRounds = 600_000
)

// digestsOf returns the digest of each of the values, by its path. The template's name is part of
// the salt, so a description that was copied to another template vouches for nothing there.
func digestsOf(name string, values map[string]any) (map[string]string, error) {
	digests := map[string]string{}
	for path, value := range values {
		rounds := 1
		if strings.Contains(path, "EncryptionKey") {
			rounds = keyRounds
		}
		text, _ := json.Marshal(value) // It is decoded JSON.
		salt := "steady input-only " + name + " " + onAnyDisk(path)
		sum, err := pbkdf2.Key(sha256.New, string(text), []byte(salt), rounds, sha256.Size)
		if err != nil {
			return nil, fmt.Errorf("computing the digest of %s: %w", path, err)
		}
		digests[path] = hex.EncodeToString(sum[:digestBytes])
	}
	return digests, nil
}
