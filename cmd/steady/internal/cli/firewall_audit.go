package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
)

func (a *app) auditCommand() *cobra.Command {
	var query steady.AuditQuery
	var protocol string
	cmd := &cobra.Command{
		Use: "audit --port N [--protocol P] [--from ADDRESS | --world] [--check]", Short: "List every NIC that lets some traffic in", Args: cobra.NoArgs,
		Long: `List every NIC that lets some traffic in, and the rule or group that allows it.
A NIC whose firewall is off is open. Rules that are shadowed by others, or have
no effect, are listed too.

With --world, a NIC is listed only if it is on a public LAN, and lets the traffic in
from the whole internet. With --check, the exit code is 8 if any NIC is listed.`,
		Example: "  steady firewall audit --port 22\n  steady firewall audit --port 53 --protocol udp --from 203.0.113.0/24\n  steady firewall audit --port 3389 --world --check",
		RunE:    a.call(a.ionos, func(ctx context.Context, _ []string) error { return a.audit(ctx, query, protocol) }),
	}
	a.datacenterFlag(cmd)
	flags := cmd.Flags()
	flags.Var(nonNegative(&query.Port), "port", "the port that the traffic goes to; required for TCP and UDP")
	flags.StringVar(&protocol, "protocol", "tcp", "the traffic's `protocol`")
	flags.StringVar(&query.From, "from", "", "the `address` or CIDR block that it comes from (default: any)")
	flags.BoolVar(&query.World, "world", false, "list only what is open to the whole internet")
	flags.BoolVar(&a.check, "check", false, "exit with 8 if a NIC is listed")
	cmd.MarkFlagsMutuallyExclusive("from", "world")
	complete(cmd, "protocol", []string{"tcp", "udp", "icmp", "icmpv6", "gre", "vrrp", "esp", "ah"})
	return cmd
}

type openNICJSON struct {
	ID         string          `json:"id"`
	Name       string          `json:"name"`
	Datacenter namedJSON       `json:"datacenter"`
	Server     namedJSON       `json:"server"`
	IPs        []string        `json:"ips"`
	LAN        int             `json:"lan"`
	PublicLAN  bool            `json:"public_lan"`
	Reason     string          `json:"reason"`
	AllowedBy  []allowedByJSON `json:"allowed_by"`
}

type allowedByJSON struct {
	Rule      *ruleJSON  `json:"rule"`
	Group     *namedJSON `json:"group,omitempty"`
	ViaServer bool       `json:"via_server"`
}

type findingJSON struct {
	Kind    string    `json:"kind"`
	Owner   string    `json:"owner"`
	OwnerID string    `json:"owner_id"`
	Rule    *ruleJSON `json:"rule"`
	Detail  string    `json:"detail"`
}

func (a *app) audit(ctx context.Context, query steady.AuditQuery, protocol string) (err error) {
	query.Datacenter = a.pick.datacenter
	query.Protocol, err = steady.ParseProtocol(protocol)
	if err != nil {
		return err
	}
	hasPorts := query.Protocol == steady.ProtocolTCP || query.Protocol == steady.ProtocolUDP
	if hasPorts && query.Port == 0 {
		return invalidf("--port is required for %s, from 1 to 65535", query.Protocol)
	}
	report, err := whileBusy(a, "Auditing", func() (*steady.AuditReport, error) { return a.client.Firewall.Audit(ctx, query) })
	if err != nil {
		return err
	}
	if a.json {
		a.recordAudit(report)
	} else {
		a.printAudit(query, report)
	}
	if a.check && len(report.Open) > 0 {
		return exitDrift.errorf("the traffic is let in by %s", count(len(report.Open), "NIC"))
	}
	return nil
}

func (a *app) recordAudit(report *steady.AuditReport) {
	a.doc["nics_checked"] = report.NICsChecked
	a.doc["open"] = mapped(report.Open, openNICDoc)
	a.doc["findings"] = mapped(report.Findings, func(f steady.RuleFinding) findingJSON {
		return findingJSON{f.Kind, f.Owner, f.OwnerID, existingRuleDoc(f.Rule), f.Detail}
	})
}

func openNICDoc(n steady.OpenNIC) openNICJSON {
	allowedBy := mapped(n.AllowedBy, func(r steady.AuditRule) allowedByJSON {
		doc := allowedByJSON{Rule: existingRuleDoc(r.Rule), ViaServer: r.ViaServer}
		if r.GroupID != "" {
			doc.Group = &namedJSON{r.GroupID, r.GroupName}
		}
		return doc
	})
	return openNICJSON{
		ID: n.NICID, Name: n.NICName, Datacenter: namedJSON{n.DatacenterID, n.DatacenterName}, Server: namedJSON{n.ServerID, n.ServerName},
		IPs: texts(n.IPs), LAN: n.LAN, PublicLAN: n.PublicLAN, Reason: n.Reason, AllowedBy: allowedBy,
	}
}

func (a *app) printAudit(query steady.AuditQuery, report *steady.AuditReport) {
	var rows [][]string
	public := 0
	for _, n := range report.Open {
		doc := openNICDoc(n)
		reasons := mapped(doc.AllowedBy, allowedByText)
		if len(reasons) == 0 {
			reasons = []string{either(doc.Reason == "firewall-off", "the firewall is off", "the firewall does not filter ingress")}
		}
		rows = append(rows, []string{doc.ID, doc.Datacenter.String(), doc.Server.String(), doc.Name, lanText(doc.LAN, doc.PublicLAN), strings.Join(reasons, "; ")})
		if n.PublicLAN {
			public++
		}
	}
	if len(rows) > 0 {
		a.Stdout.Table([]string{"ID", "DATACENTER", "SERVER", "NIC", "LAN", "ALLOWED BY"}, rows)
	}
	traffic := string(query.Protocol) + when(query.Port != 0, fmt.Sprint(" port ", query.Port)) + " from " + cmp.Or(query.From, either(query.World, "the whole internet", "some address"))
	a.Stdout.Linef("%s is let in by %d of %s, %d of them on a public LAN.", traffic, len(report.Open), count(report.NICsChecked, "NIC"), public)
	if len(report.Findings) > 0 {
		a.Stdout.Lines("", "Rules that change nothing:")
	}
	for _, f := range report.Findings {
		a.Stdout.Linef("  %s: %s: %s", f.Owner, f.Rule.FirewallRuleSpec, f.Detail)
	}
}

func allowedByText(r allowedByJSON) string {
	if r.Group == nil {
		return r.Rule.String()
	}
	return fmt.Sprintf("%sgroup %s: %s", when(r.ViaServer, "the server's "), r.Group, r.Rule.String())
}
