// Package rulefile reads and writes the firewall files of the steady command: JSON or YAML that holds either the
// rules of one NIC or group, for [steady.FirewallService.Sync], or data centers, for [steady.FirewallService.SyncAll].
//
//	rules:
//	  - {name: ssh, port: 22/tcp, sourceIp: [198.51.100.0/24, 192.0.2.7]}
//	  - {name: ping, protocol: icmp, icmpType: 8}
//
// A restriction that is left out allows anything, so whatever could be a slip is refused, with its line.
// docs/firewall-files.md describes the format and its limits.
package rulefile

import (
	"errors"
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v3"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/document"
)

// File is a firewall file. Exactly one of Rules and Datacenters is not nil. Its JSON form is such a file.
type File struct {
	// Rules are those of one NIC or group, which the file does not name.
	Rules []steady.FirewallRuleSpec
	// Datacenters hold the NICs and groups that the file names itself.
	Datacenters []steady.WantedDatacenter

	// lines has the line of each entry, by its place.
	lines map[string]int
}

// Fault is one thing that is wrong in a file. It has a Message, and a Line that is 0 for a fault of the whole file.
type Fault = document.Fault

// Faults is an error that lists up to 100 faults, in the order of their lines.
type Faults = document.Faults

// ReadRules reads the file at path, which must be one of rules.
func ReadRules(path string) ([]steady.FirewallRuleSpec, error) {
	file, err := readPath(path)
	if err != nil {
		return nil, err
	}
	if file.Rules == nil {
		return nil, fmt.Errorf("%s: it holds data centers, and not the rules of one NIC or group", path)
	}
	return file.Rules, nil
}

// ReadDatacenters reads the file at path, which must be one of data centers.
func ReadDatacenters(path string) ([]steady.WantedDatacenter, error) {
	file, err := readPath(path)
	if err != nil {
		return nil, err
	}
	if file.Datacenters == nil {
		return nil, fmt.Errorf("%s: it holds the rules of one NIC or group, and no data centers", path)
	}
	return file.Datacenters, nil
}

func readPath(path string) (*File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }() // It was only read.
	file, err := Read(path, in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// Read reads a file of either kind. If its name ends in ".json", it must be JSON. All the rules
// that it returns are valid. Faults in the content come as [Faults], and one of syntax as a [Fault].
func Read(name string, in io.Reader) (*File, error) {
	text, err := document.ReadText(in, maxMiB)
	if err != nil {
		return nil, err
	}
	r := &reader{lines: map[string]int{}, keysInText: map[*yaml.Node][]string{}}
	r.countListedRules(text)
	if r.Stopped() {
		return nil, r.Faults.Err()
	}
	root, err := document.Parse(name, text)
	if err != nil {
		return nil, err
	}
	if root == nil {
		return nil, errors.New(`it is empty; a set with no rules is written "rules: []"`)
	}
	file := r.file(root)
	if err := r.Faults.Err(); err != nil {
		return nil, err
	}
	return file, nil
}

// Faults returns the [steady.EntryError] values in an error of [steady.FirewallService.SyncAll], each with
// its line in this file. It returns nil if there are none.
func (f *File) Faults(err error) Faults {
	var faults Faults
	for _, each := range flatten(err) {
		if fault, ok := errors.AsType[*steady.EntryError](each); ok {
			faults.Add(f.lines[fault.Entry], "%v", fault.Err)
		}
	}
	sorted, _ := errors.AsType[Faults](faults.Err())
	return sorted
}

// flatten undoes [errors.Join].
func flatten(err error) []error {
	joined, isJoined := err.(interface{ Unwrap() []error })
	switch {
	case err == nil:
		return nil
	case !isJoined:
		return []error{err}
	}
	var all []error
	for _, each := range joined.Unwrap() {
		all = append(all, flatten(each)...)
	}
	return all
}

// reader walks a firewall file.
type reader struct {
	document.Reader
	// rules counts those that have been read so far, with their lists expanded.
	rules      int
	lines      map[string]int
	keysInText map[*yaml.Node][]string
}

// "steady firewall list --json" prints warnings beside the rules.
var fileKeys = document.KeySet{Known: []string{"rules", "datacenters"}, Ignored: []string{"warnings"}, Extensions: true}

func (r *reader) file(root *yaml.Node) *File {
	if root.Kind == yaml.SequenceNode {
		return &File{Rules: r.ruleList(document.Field{Key: "rules", Line: root.Line, Value: root})}
	}
	if document.HasKey(root, "items") {
		return &File{Rules: r.apiList(root)}
	}
	var top document.Fields
	if root.Kind == yaml.MappingNode {
		top = r.Fields(root, fileKeys)
	}
	rules, hasRules := top.Get("rules")
	datacenters, hasDatacenters := top.Get("datacenters")
	switch {
	case hasRules && hasDatacenters:
		r.Faults.Add(rules.Line, `"rules" cannot be beside "datacenters": put them under a NIC or a group`)
	case hasRules:
		return &File{Rules: r.ruleList(rules)}
	case hasDatacenters:
		return &File{Datacenters: entries(r, "", datacenters, datacenterKeys, r.datacenter), lines: r.lines}
	case len(r.Faults) == 0:
		r.Faults.Add(root.Line, `want a list of rules, alone or under the key "rules", or the key "datacenters"`)
	}
	return nil
}
