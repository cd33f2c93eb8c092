package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
)

const maxConcurrency = 1024

// convertFlags are the flags that "devices convert" and "nodes convert" share.
type convertFlags struct {
	to      string
	all     bool
	idsFile string

	vlans, natives           []string
	detachVLANs              bool
	concurrency, maxFailures int
	partial                  bool
}

// register adds the flags to a command that converts things called noun.
func (f *convertFlags) register(cmd *cobra.Command, noun string) {
	f.registerGoal(cmd)
	f.registerIDsFile(cmd, noun)
	f.registerFleet(cmd, noun)
}

func (f *convertFlags) registerGoal(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.to, "to", "", "the network `type` to reach")
	flags.StringArrayVar(&f.vlans, "vlan", nil, "end with exactly these VLANs, as `PORT=VLAN,...`; PORT= for none; repeatable")
	flags.StringArrayVar(&f.natives, "native-vlan", nil, "end with this native VLAN, as `PORT=VLAN`; PORT= for none; repeatable")
	flags.BoolVar(&f.detachVLANs, "detach-vlans", false, "drop VLANs that are in the way on ports that --vlan does not name")
	required(cmd, "to")
	complete(cmd, "to", steady.NetworkTypes())
}

func (f *convertFlags) registerIDsFile(cmd *cobra.Command, noun string) {
	cmd.Flags().StringVar(&f.idsFile, "ids-file", "", fmt.Sprintf("`file` with one %s's id or name a line, or - for standard input", noun))
	_ = cmd.MarkFlagFilename("ids-file") // It fails only for a flag that is not there.
}

func (f *convertFlags) registerFleet(cmd *cobra.Command, noun string) {
	flags := cmd.Flags()
	flags.Var(nonNegative(&f.concurrency), "concurrency", fmt.Sprintf("how many %ss to work on at once, up to %d", noun, maxConcurrency))
	flags.Var(nonNegative(&f.maxFailures), "max-failures", fmt.Sprintf("start no more %ss once so many have failed; 0 for no limit", noun))
	flags.BoolVar(&f.partial, "partial", false, fmt.Sprintf("if some %ss cannot be planned, change the others", noun))
}

func (f convertFlags) checkConcurrency() error {
	if f.concurrency < 1 || f.concurrency > maxConcurrency {
		return invalidf("--concurrency is %d: want 1 to %d", f.concurrency, maxConcurrency)
	}
	return nil
}

// goal is what the flags ask of every target. Its maps are by port, and hold VLANs as they were typed.
type goal struct {
	to      steady.NetworkType
	vlans   map[string][]string
	natives map[string]string
}

// goal checks the flags. split breaks one port's list into VLANs. A port may be named in several --vlan.
func (f convertFlags) goal(split func(list string) []string) (goal, error) {
	to := steady.NetworkType(strings.ToLower(f.to))
	if err := to.Validate(); err != nil {
		return goal{}, err
	}
	if err := f.checkConcurrency(); err != nil {
		return goal{}, err
	}
	vlans, err := byPort("--vlan", f.vlans, split)
	if err != nil {
		return goal{}, err
	}
	nativeLists, err := byPort("--native-vlan", f.natives, split)
	if err != nil {
		return goal{}, err
	}
	natives := map[string]string{}
	for port, list := range nativeLists {
		if len(list) > 1 {
			return goal{}, invalidf("--native-vlan gives %s more than one VLAN", port)
		}
		natives[port] = strings.Join(list, "")
	}
	return goal{to, vlans, natives}, nil
}

func byPort(flag string, values []string, split func(string) []string) (map[string][]string, error) {
	ports := map[string][]string{}
	for _, value := range values {
		port, list, ok := strings.Cut(value, "=")
		port = strings.TrimSpace(port)
		if !ok || port == "" || strings.Contains(list, "=") {
			return nil, invalidf("%s %q: want one port and its VLANs, such as bond0=1000", flag, value)
		}
		ports[port] = append(ports[port], split(list)...)
	}
	return ports, nil
}

// splitWords splits a list at commas and spaces.
func splitWords(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// splitNames splits a list at commas only, because a name may have spaces.
func splitNames(list string) []string {
	var names []string
	for name := range strings.SplitSeq(list, ",") {
		if name := strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}
