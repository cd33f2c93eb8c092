package steadytest

import (
	"regexp"
	"strings"
)

var (
	// assignment matches up to the value in name=value, name: value, "name":value and --name value.
	assignment = regexp.MustCompile(`([A-Za-z][\w.-]*)(?:\\?["'][ \t]*(:)|(:)[ \t]|["']?[ \t]*(=>?))[ \t]*|--([A-Za-z][\w-]*) +`)

	authScheme  = regexp.MustCompile(`^(?i:bearer|basic|token|apitoken) +`)
	quotedValue = regexp.MustCompile(`^(?:"((?:[^"\\\n]|\\.)*)|'([^'\n]*)|\\"([^"\\\n]*))`)
	// An ampersand or a semicolon can be part of a password, so it ends a value only before another name.
	valueEnd = regexp.MustCompile(`[\s"'<>]|\\"|(?:&amp;|\\u0026|[&;,])(?:[\w.%\[\]-]+=|\s|$)|[}\]]+(?:[\s,]|$)`)
	// notAValue matches what stands in a secret's place: a keyword, a variable, a flag, a mask or a nested structure.
	notAValue = regexp.MustCompile(`^(?:(?i:null|nil|none|true|false|yes|no)$|\$[A-Z_]+$|\$[{(]|--|\*+$|[{\[]["{\s]|[{\[}\]]+$)`)
	plainWord = regexp.MustCompile(`^[A-Za-z][a-z]*[.,]?$`)
)

// findAssignments returns the values that text gives to secret names, as URLs, scripts and configuration files do.
func (r nameRules) findAssignments(text string) []span {
	if !strings.ContainsAny(text, "=:") && !strings.Contains(text, "--") {
		return nil
	}
	var found []span
	end := 0
	for _, match := range assignment.FindAllStringSubmatchIndex(text, -1) {
		name := span{max(match[2], match[10]), max(match[3], match[11])}
		if name.start < end || r.secrecy(field{path: []string{text[name.start:name.end]}}) != secret {
			continue
		}
		isFlag, isYAMLOrProse := match[10] >= 0, match[6] >= 0
		value, isQuoted := findValue(text, match[1])
		if isYAMLOrProse && !isQuoted {
			value = widenAfterColon(text, name, value)
		}
		end = value.end
		content := text[value.start:value.end]
		// A message such as "--password is required" gives no value.
		isProse := isFlag && !isQuoted && len(content) < minFreeValue && plainWord.MatchString(content)
		if content != "" && !isProse && !notAValue.MatchString(content) {
			found = append(found, value)
		}
	}
	return found
}

// findValue returns the quoted text or the word that begins at start, without a scheme such as "Bearer".
func findValue(text string, start int) (value span, isQuoted bool) {
	if quoted := quotedValue.FindStringSubmatchIndex(text[start:]); quoted != nil {
		value = span{start + max(quoted[2], quoted[4], quoted[6]), start + quoted[1]}
		value.start += len(authScheme.FindString(text[value.start:value.end]))
		return value, true
	}
	start += len(authScheme.FindString(text[start:]))
	if end := valueEnd.FindStringIndex(text[start:]); end != nil {
		return span{start, start + end[0]}, false
	}
	return span{start, len(text)}, false
}

// widenAfterColon tells YAML, whose value is the rest of the line or a block, from a message such as
// "bad token: expired" or "password: is too short". For a message it returns an empty span.
func widenAfterColon(text string, name, word span) span {
	before := strings.TrimRight(text[:name.start], " \t-")
	startsLine := before == "" || strings.HasSuffix(before, "\n")
	isWord := plainWord.MatchString(text[word.start:word.end])
	nothing := span{word.start, word.start}
	if !startsLine && isWord {
		return nothing
	}
	if !startsLine {
		return word
	}
	line, below, hasMoreLines := strings.Cut(text[word.start:], "\n")
	value := strings.TrimRight(line, " \t\r")
	switch {
	case before == "" && !hasMoreLines && isWord && word.end < word.start+len(value):
		return nothing
	case value != "" && strings.Trim(value, "|>+-") == "":
		return findBlock(text, len(text)-len(below), name.start-len(before))
	}
	return span{word.start, word.start + len(value)}
}

// findBlock returns the lines from start on that are indented by more than indent.
func findBlock(text string, start, indent int) span {
	end := start
	for line := range strings.Lines(text[start:]) {
		content := strings.TrimLeft(line, " \t")
		if strings.TrimSpace(content) != "" && len(line)-len(content) <= indent {
			break
		}
		end += len(line)
	}
	block := strings.TrimLeft(text[start:end], " \t\r\n")
	start = end - len(block)
	return span{start, start + len(strings.TrimSpace(block))}
}
