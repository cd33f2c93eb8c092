package steady

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
)

// AuditReport says where some traffic can get in, and which rules could go.
type AuditReport struct {
	Query       AuditQuery `json:"query"`
	NICsChecked int        `json:"nicsChecked"`
	Open        []OpenNIC  `json:"open"`
	// Findings are about all the rules, whatever traffic was asked about.
	Findings []RuleFinding `json:"findings"`
}

// OpenNIC is a NIC that lets the traffic in.
type OpenNIC struct {
	NICRef         `json:"ref"`
	DatacenterName string   `json:"datacenterName"`
	ServerName     string   `json:"serverName"`
	NICName        string   `json:"nicName"`
	IPs            []string `json:"ips"` // They are of both families.
	LAN            int      `json:"lan"`
	PublicLAN      bool     `json:"publicLan"`
	// Reason is "rule", "firewall-off" or "ingress-unfiltered".
	Reason string `json:"reason"`
	// AllowedBy has every rule that allows some of the traffic. It is empty unless Reason is "rule".
	AllowedBy []AuditRule `json:"allowedBy"`
}

// AuditRule is a rule that applies to a NIC: its own, or that of a group.
type AuditRule struct {
	Rule      *FirewallRule `json:"rule"`
	GroupID   string        `json:"groupId,omitempty"`
	GroupName string        `json:"groupName,omitempty"`
	ViaServer bool          `json:"viaServer,omitempty"` // The group is attached to the NIC's server.
}

// RuleFinding is a rule that adds nothing to what is allowed today.
type RuleFinding struct {
	// Kind is "shadowed" if other rules allow all its traffic, and "no-effect" if it is never applied.
	Kind    string        `json:"kind"`
	Owner   string        `json:"owner"` // It describes the NIC or group, by names.
	OwnerID string        `json:"ownerId"`
	Rule    *FirewallRule `json:"rule"`
	Detail  string        `json:"detail"`
}

// String describes the rule and where it comes from. It is safe for a terminal.
func (a AuditRule) String() string {
	text := "rule " + a.Rule.String()
	if a.GroupID != "" {
		text += fmt.Sprintf(" of group %.200q", a.GroupName)
	}
	if a.ViaServer {
		text += " on the server"
	}
	return text
}

// String returns a line for the NIC, and one for each reason why it is open. It is safe for a terminal.
func (n OpenNIC) String() string {
	lan := "private"
	if n.PublicLAN {
		lan = "public"
	}
	names := cmp.Or(n.DatacenterName, n.DatacenterID) + "/" + cmp.Or(n.ServerName, n.ServerID) + "/" + cmp.Or(n.NICName, n.NICID)
	lines := []string{fmt.Sprintf("%s [%s] on %s LAN %d", rest.Printable(names), rest.Printable(n.NICID), lan, n.LAN)}
	switch n.Reason {
	case "firewall-off":
		lines = append(lines, "its firewall is off")
	case "ingress-unfiltered":
		lines = append(lines, "its firewall does not filter incoming traffic")
	}
	for _, rule := range n.AllowedBy {
		lines = append(lines, rule.String())
	}
	return strings.Join(lines, "\n    ")
}

// String returns the finding on one line. It is safe for a terminal.
func (f RuleFinding) String() string {
	return fmt.Sprintf("%s: %s: rule %s: %s", f.Kind, rest.Printable(f.Owner), f.Rule, f.Detail)
}

// String returns the open NICs, the findings and a line of totals. It is safe for a terminal.
func (r *AuditReport) String() string {
	var b strings.Builder
	public := 0
	for _, nic := range r.Open {
		fmt.Fprintln(&b, nic)
		if nic.PublicLAN {
			public++
		}
	}
	for _, finding := range r.Findings {
		fmt.Fprintln(&b, finding)
	}
	fmt.Fprintf(&b, "Open: %d of %d NICs, %d of them on a public LAN. Rules that add nothing: %d.", len(r.Open), r.NICsChecked, public, len(r.Findings))
	return b.String()
}
