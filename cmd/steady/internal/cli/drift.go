package cli

import (
	"context"
	"go/token"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady/cmd/steady/internal/input"
	"github.com/steady-sdk/steady/cmd/steady/internal/learn"
	"github.com/steady-sdk/steady/drift"
)

func (a *app) driftCommand() *cobra.Command {
	var packageName string
	cmd := &cobra.Command{
		Use: "learn FIXTURE...", Short: "Print drift rules for an API, from recorded writes and reads", Args: cobra.MinimumNArgs(1),
		Long: `Print a Go file with the drift rules that explain how an API's reads differ from
what was written, each with its evidence.

A fixture is a file that steadytest.Fixture recorded. It needs a write with a JSON
body, and then a GET of the same object. A value that the server dropped or changed
gets no rule, and is reported as a suspected bug.`,
		Example:           `  steady drift learn testdata/*.json --package consul > rules.go`,
		ValidArgsFunction: cobra.FixedCompletions([]string{"json"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE:              a.run(func(ctx context.Context, names []string) error { return a.learn(ctx, names, packageName) }),
	}
	cmd.Flags().StringVar(&packageName, "package", "main", "`name` of the Go file's package")
	return group("drift", "Work with the rules that tell a change from a respelling", cmd)
}

func (a *app) learn(ctx context.Context, names []string, packageName string) error {
	if !token.IsIdentifier(packageName) {
		return invalidf("--package %q is not a Go identifier", packageName)
	}
	var findings learn.Findings
	for _, name := range names {
		exchanges, err := readFile(ctx, a, name, input.ReadFixture)
		if err != nil {
			return err
		}
		findings.Add(exchanges)
	}
	for _, line := range findings.Skipped {
		a.warn("write-skipped", "nothing was learnt from %s", line)
	}
	if len(findings.Kinds) == 0 {
		return invalidf("there is nothing to learn from: record a write with a JSON body, and then a GET of the same object")
	}
	lessons, err := findings.Lessons()
	if err != nil {
		return invalidf("%w", err)
	}
	source, err := learn.GoFile(packageName, lessons)
	if err != nil {
		return err
	}
	for _, lesson := range lessons {
		a.warnOfBugs(lesson)
	}
	if a.json {
		a.doc["source"], a.doc["kinds"] = source, mapped(lessons, lessonDoc)
		return nil
	}
	a.Stdout.Source(source)
	return nil
}

func (a *app) warnOfBugs(lesson learn.Lesson) {
	for _, suggestion := range lesson.Suggestions {
		if suggestion.Rule == nil {
			a.warn("suspected-bug", "suspected bug in %s of %s. %s", suggestion.Path, lesson.Route, strings.Join(suggestion.Evidence, " "))
		}
	}
}

type lessonJSON struct {
	Route       string           `json:"route"`
	Variable    string           `json:"variable"`
	Writes      int              `json:"write_count"`
	Suggestions []suggestionJSON `json:"suggestions"`
}

type suggestionJSON struct {
	Path         string   `json:"path"`
	SuspectedBug bool     `json:"suspected_bug"`
	Evidence     []string `json:"evidence"`
}

func lessonDoc(lesson learn.Lesson) lessonJSON {
	suggestions := mapped(lesson.Suggestions, func(s drift.Suggestion) suggestionJSON {
		return suggestionJSON{Path: s.Path, SuspectedBug: s.Rule == nil, Evidence: s.Evidence}
	})
	return lessonJSON{Route: lesson.Route, Variable: lesson.Variable, Writes: lesson.Writes, Suggestions: suggestions}
}
