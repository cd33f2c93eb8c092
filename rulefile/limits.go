package rulefile

import "strings"

// The limits of a file. Package document has those of its syntax.
const (
	maxMiB         = 16
	maxRulesInList = 10_000
	maxRulesInFile = 100_000
	maxEntries     = 500_000
)

func (r *reader) checkRuleCounts(line, inList, inFile int) {
	if inList > maxRulesInList {
		r.GiveUp(line, "there are more than %d rules in one list", maxRulesInList)
	}
	if inFile > maxRulesInFile {
		r.GiveUp(0, "there are more than %d rules in the file", maxRulesInFile)
	}
}

// countListedRules refuses too many rules before the file is parsed, which takes seconds at
// the largest size. It counts only the lines that start an entry of a list below "rules:".
func (r *reader) countListedRules(text string) {
	const unknown = -1
	number, inList, inFile := 0, 0, 0
	isInList, listIndent := false, unknown
	for line := range strings.Lines(text) {
		number++
		content := strings.TrimLeft(line, " ")
		indent := len(line) - len(content)
		isEntry := strings.HasPrefix(content, "- ")
		switch {
		case content == "rules:\n":
			isInList, listIndent, inList = true, unknown, 0
		case !isInList, content == "\n", strings.HasPrefix(content, "#"):
		case isEntry && (listIndent == unknown || indent == listIndent):
			listIndent = indent
			inList++
			inFile++
			r.checkRuleCounts(number, inList, inFile)
		case indent <= listIndent || listIndent == unknown:
			isInList = false
		}
	}
}
