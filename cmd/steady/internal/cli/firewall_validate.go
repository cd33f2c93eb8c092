package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady/rulefile"
)

var completeRuleFiles = cobra.FixedCompletions([]string{"json", "yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)

func (a *app) readFirewall(ctx context.Context, name string) (*rulefile.File, error) {
	return readFile(ctx, a, name, func(r io.Reader) (*rulefile.File, error) { return rulefile.Read(name, r) })
}

type validFileJSON struct {
	File   string `json:"file"`
	NICs   int    `json:"nic_count"`
	Groups int    `json:"group_count"`
	Rules  int    `json:"rule_count"`
}

func (a *app) validateCommand() *cobra.Command {
	return &cobra.Command{
		Use: "validate FILE...", Short: "Check files for sync, without credentials or a network", Args: cobra.MinimumNArgs(1),
		ValidArgsFunction: completeRuleFiles, RunE: a.run(a.validate),
	}
}

func (a *app) validate(ctx context.Context, names []string) error {
	valid := []validFileJSON{}
	faults := []faultJSON{}
	for _, name := range names {
		file, err := a.readFirewall(ctx, name)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			faulty, ok := errors.AsType[fileError](err)
			if !ok {
				faulty = newFileError(name, err)
			}
			a.Stderr.Lines(faulty.lines()...)
			faults = append(faults, faulty.docs()...)
			continue
		}
		summary := summarize(fileLabel(name), file)
		valid = append(valid, summary)
		owners := when(file.Datacenters != nil, " for "+count(summary.NICs, "NIC")+" and "+count(summary.Groups, "group"))
		a.report().Linef("%s is valid: %s%s.", summary.File, count(summary.Rules, "rule"), owners)
		a.warnAll(file.Warnings())
	}
	a.doc["valid"], a.doc["faults"] = valid, faults
	if len(faults) > 0 {
		return invalidf("%s in %s", count(len(faults), "fault"), count(len(names)-len(valid), "file"))
	}
	return nil
}

func summarize(label string, file *rulefile.File) validFileJSON {
	summary := validFileJSON{File: label, Rules: len(file.Rules)}
	for _, dc := range file.Datacenters {
		summary.Groups += len(dc.Groups)
		for _, g := range dc.Groups {
			summary.Rules += len(g.Rules)
		}
		for _, server := range dc.Servers {
			summary.NICs += len(server.NICs)
			for _, nic := range server.NICs {
				summary.Rules += len(nic.Rules)
			}
		}
	}
	return summary
}
