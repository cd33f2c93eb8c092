package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/steady-sdk/steady/cmd/steady/internal/console"
)

// maxResumeIDs is how many device ids are put on a command line, rather than in a file.
const maxResumeIDs = 50

// concludeChange records how far a change got, and says how to resume it.
func (a *app) concludeChange(cmd *cobra.Command) {
	if a.status == "" || !a.started {
		return
	}
	a.doc["status"] = a.status
	if a.status != incomplete {
		return
	}
	resume := a.resumeLine(cmd)
	a.doc["resume"] = resume
	a.Stderr.Lines("The change is incomplete. To plan again from what is there, and finish it, run:", "  "+console.ShellWords(resume...))
}

// resumeLine is the command line that finishes a change. It needs no standard input.
func (a *app) resumeLine(cmd *cobra.Command) []string {
	if a.piped == nil {
		// Added flags go before any "--", after which they would be arguments.
		end := slices.Index(a.Args, "--")
		if end < 0 {
			end = len(a.Args)
		}
		return slices.Concat([]string{"steady"}, a.Args[:end], a.resumeWith, a.Args[end:])
	}
	if n := len(a.unfinishedIDs); n > 0 && n <= maxResumeIDs {
		unneeded := []string{"ids-file"}
		if !slices.ContainsFunc(a.unfinishedIDs, isHostname) {
			unneeded = append(unneeded, "project")
		}
		return slices.Concat(commandWords(cmd, unneeded...), a.resumeWith, a.argsBeforeIDs, a.unfinishedIDs)
	}
	saved, err := a.piped.save()
	if err != nil {
		a.warn("input-not-saved", "the input could not be saved, so it must be piped in again: %v", err)
		saved = "-"
	}
	if cmd.Flags().Changed("ids-file") {
		return slices.Concat(commandWords(cmd, "ids-file"), a.resumeWith, []string{"--ids-file=" + saved}, cmd.Flags().Args())
	}
	return slices.Concat(commandWords(cmd), a.resumeWith, []string{saved})
}

// commandWords spells a command and the flags that it was given, but for some.
func commandWords(cmd *cobra.Command, without ...string) []string {
	words := strings.Fields(cmd.CommandPath())
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if slices.Contains(without, f.Name) {
			return
		}
		for _, value := range flagValues(f) {
			if value == f.NoOptDefVal && value != "" {
				words = append(words, "--"+f.Name)
			} else {
				words = append(words, "--"+f.Name+"="+value)
			}
		}
	})
	return words
}
