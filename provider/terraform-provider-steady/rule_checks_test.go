package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

// slip returns a configuration from testdata/slips.
func (w *workspace) slip(name string) string {
	return strings.ReplaceAll(readFile(w.t, "testdata/slips/"+name+".tf"), "local.security_group", "local.group")
}

// planText returns the output of a plan, with runs of space made one.
func (w *workspace) planText(flags ...string) string {
	w.t.Helper()
	return strings.Join(strings.Fields(w.run(append([]string{"plan"}, flags...)...)), " ")
}

func TestSlipMistypedKey(t *testing.T) {
	w := newWorkspace(t)
	require.Contains(t, w.configure(block("nic_firewall", onNIC, "rules = []")).fails("plan"), `"rules" is not expected here`)
	failure := w.configure(ruleSetConfig(`{ name = "db", protocol = "TCP", sourceIp = "10.0.0.0/8", port = 5432 }`)).fails("plan")
	require.Regexp(t, `"sourceIp" is not expected here`, failure)
	require.Regexp(t, `"port" is not expected here`, failure)
	require.Regexp(t, `host bits.*"slip"`, w.configure(ruleSetConfig(sshRule, `{ name = "slip", protocol = "TCP", source_ip = "192.0.2.1/3" }`)).fails("plan"))
	require.Contains(t, w.configure(ruleConfig(`protocol = "ICMP"`, `source_ip = "192.0.2.1/3"`)).fails("plan"), "stands for all of 192.0.0.0/3")
	require.Contains(t, w.configure(ruleConfig(`protocol = "GRE"`, `source_ip = "0.0.0.0"`)).fails("plan"), "write 0.0.0.0/0")
}

const statesItsSource = "an ingress rule states its source"

func TestSlipNullAddress(t *testing.T) {
	w := newWorkspace(t)
	w.configure(w.slip("null-address")).apply()
	require.NotContains(t, w.planText(), "widen")
	require.Regexp(t, "A firewall rule may widen.*source_ip that is not known", w.planText("-var", "type=hybrid"))
	w.ClearRequests()
	require.Contains(t, w.fails("apply", "-auto-approve", "-var", "type=layer2-bonded"), statesItsSource)
	require.Empty(t, w.Writes())
}

func TestNullNeverOpensARule(t *testing.T) {
	const turnsNull = "terraform_data.later.output.value"
	const egressRule = `{ name = "out", protocol = "ANY", type = "EGRESS", target_ip = "10.0.0.1" }`
	const pingRule = `{ name = "ping", protocol = "ICMP", source_ip = "10.0.0.2", target_ip = "10.0.0.3" }`
	for name, c := range map[string]struct{ rule, old, edited, message string }{
		"source":                    {sshRule, `"198.51.100.0/24"`, turnsNull, statesItsSource},
		"ports":                     {sshRule, "22", turnsNull, "would lose its ports"},
		"target":                    {egressRule, `"10.0.0.1"`, turnsNull, "would lose its target"},
		"source of an ICMP rule":    {pingRule, `"10.0.0.2"`, turnsNull, "would lose its source"},
		"target of an ingress rule": {pingRule, `"10.0.0.3"`, turnsNull, "would lose its target"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			config := func(rule string) string {
				lines := strings.Split(strings.Trim(rule, "{ }"), ", ")
				return ruleConfig(lines...) + groupConfig(`name = "db"`, ruleBlock(rule))
			}
			w.configure(config(c.rule)).apply()
			w.ClearRequests()
			failure := w.configure(later("{ value = null }") + config(strings.ReplaceAll(c.rule, c.old, c.edited))).applyFails()
			require.Equal(t, 2, strings.Count(failure, c.message), failure)
			require.Empty(t, w.Writes())
		})
	}
}

func TestLimitIsLostToANullOnlyIfThePlanShowedThat(t *testing.T) {
	const turnsNull = "terraform_data.later.output.value"
	const pingRule = `{ name = "ping", protocol = "ICMP", icmp_type = 0, icmp_code = 1, source_mac = "aa:bb:cc:dd:ee:ff" }`
	// The parent is unknown too, as it is when a data source waits for depends_on.
	config := func(round int, edits ...string) string {
		rule := strings.NewReplacer(edits...).Replace(pingRule)
		resources := ruleConfig(strings.Split(strings.Trim(rule, "{ }"), ", ")...) + groupConfig(`name = "db"`, ruleBlock(rule))
		return later(fmt.Sprintf("{ value = null, datacenter = local.datacenter, round = %d }", round)) +
			strings.ReplaceAll(resources, "local.datacenter", "terraform_data.later.output.datacenter")
	}
	w := newWorkspace(t)
	w.configure(config(0)).apply()
	w.ClearRequests()
	for i, limit := range []string{"icmp_type = 0", "icmp_code = 1", `source_mac = "aa:bb:cc:dd:ee:ff"`} {
		name, _, _ := strings.Cut(limit, " ")
		output, failure, err := w.configure(config(i+1, limit, name+" = "+turnsNull)).try("apply", "-auto-approve")
		require.Error(t, err, output)
		require.Equal(t, 2, strings.Count(failure, "inconsistent final plan"), failure)
		require.Contains(t, output, "loses its "+name)
	}
	both := config(4, "icmp_code = 1", "icmp_code = null", `"aa:bb:cc:dd:ee:ff"`, turnsNull)
	require.Equal(t, 2, strings.Count(w.configure(both).fails("plan"), "one after the other"))
	require.Empty(t, w.Writes())

	w.configure(config(4, "icmp_code = 1", "icmp_code = null")).run("plan", "-out=saved")
	w.applyPlan()
	require.Len(t, w.Writes(), 2)
	require.Nil(t, w.IONOS.Rules(sim.DemoNIC)[2].ICMPCode)
	w.requireEmptyPlan()
}

func TestImportedRuleThatIsOpenToAllSaysSo(t *testing.T) {
	w := newWorkspace(t)
	id := w.IONOS.AddRule(sim.DemoNIC, sim.IONOSRule{Protocol: "GRE", IPVersion: "IPv6"}).ID
	w.configure(ruleConfig(`protocol = "GRE"`, `source_ip = "::/0"`)).run("import", "steady_firewall_rule.x", nicPath+"/"+id)
	w.requireEmptyPlan()
}

func TestSlipLateValidation(t *testing.T) {
	w := newWorkspace(t)
	failure := w.configure(w.slip("late-validation")).fails("plan")
	for _, want := range []string{`"banana" is not one of`, "99999 is not between", "5 is below"} {
		require.Contains(t, failure, want)
	}

	const later = `resource "terraform_data" "n" { input = 80 }`
	unknownEnd := `{ protocol = "TCP", source_ip = "10.0.0.1", port_range_start = 80, port_range_end = terraform_data.n.output }`
	w.configure(later + ruleSetConfig(unknownEnd)).run("plan")
	require.Contains(t, w.configure(later+ruleSetConfig(strings.Replace(unknownEnd, "80", "0", 1))).fails("plan"), "0 is not between")
	failure = w.configure(later + peerConfig("peer_asn = terraform_data.n.output", `ip_address = "nowhere"`)).fails("plan")
	require.Contains(t, failure, `"nowhere" is not an IP address`)
}

func TestSlipDroppedSettings(t *testing.T) {
	w := newWorkspace(t)
	w.configure(w.slip("dropped-settings")).apply()
	spec := dig(w.F5XC.Object(sim.F5XCLoadBalancers, "shop", "lb"), "spec")
	var sent string
	for _, r := range w.Writes() {
		sent += r.Body
	}
	for _, path := range []string{
		"https.enable_path_normalize", "https.connection_idle_timeout", "https.tls_cert_params.no_mtls", "https.tls_cert_params.tls_config",
		"routes.0.simple_route.auto_host_rewrite", "routes.0.simple_route.advanced_options", "routes.0.simple_route.incoming_port",
	} {
		require.NotNil(t, dig(spec, path), path)
		require.Contains(t, sent, path[strings.LastIndex(path, ".")+1:], "the server did not just fill it in")
	}
	w.requireEmptyPlan()
}

func TestRuleBlocksIgnoreOrderAndSpelling(t *testing.T) {
	const pong = `{ protocol = "ICMP", icmp_type = 0, source_ip = "10.0.0.1" }`
	w := newWorkspace(t)
	w.configure(ruleSetConfig(adminRule, sshRule, pong)).apply()
	require.Len(t, w.IONOS.Rules(sim.DemoNIC), 3)
	w.configure(ruleSetConfig(strings.Replace(pong, "10.0.0.1", "10.0.0.1/32", 1), sshRule, adminRule)).requireEmptyPlan()

	w.IONOS.AddRule(sim.DemoNIC, sim.IONOSRule{Name: "stray", Protocol: "GRE"})
	require.Regexp(t, `- rule \{[^}]*"stray"`, w.planText())
	w.configure(ruleSetConfig()).apply()
	require.Empty(t, w.IONOS.Rules(sim.DemoNIC))
	w.requireEmptyPlan()
}

func TestPlanSaysWhenARuleInASetWidens(t *testing.T) {
	const widens, may = "A firewall rule widens", "A firewall rule may widen"
	w := newWorkspace(t)
	w.configure(ruleSetConfig(sshRule, adminRule)).apply()
	edit := func(pairs ...string) string {
		return ruleSetConfig(strings.NewReplacer(pairs...).Replace(sshRule), adminRule)
	}
	const later = `resource "terraform_data" "x" { input = "10.0.0.1" }`
	for name, c := range map[string]struct{ config, want string }{
		"narrower":          {edit("/24", "/25"), ""},
		"another rule":      {ruleSetConfig(sshRule, adminRule, `{ name = "dns", protocol = "UDP", source_ip = "10.0.0.1" }`), ""},
		"wider":             {edit("100.0/24", "0.0/16"), widens},
		"wider and renamed": {edit("end = 22", "end = 23", "ssh", "shell"), widens},
		"unknown source":    {later + edit(`"198.51.100.0/24"`, "terraform_data.x.output"), may},
		"unknown blocks": {later + block("nic_firewall", onNIC, `dynamic "rule" {`, `for_each = split(",", terraform_data.x.output)`,
			"content {", `protocol = "ANY"`, "source_ip = rule.value", "}", "}"), may},
	} {
		plan := w.configure(c.config).planText()
		require.Equal(t, c.want == widens, strings.Contains(plan, widens), "%s: %s", name, plan)
		require.Equal(t, c.want == may, strings.Contains(plan, may), "%s: %s", name, plan)
	}
}

// A new protocol replaces the rule, which Terraform plans in two calls.
func TestPlanSaysWhenAReplacedRuleWidens(t *testing.T) {
	w := newWorkspace(t)
	w.configure(ruleConfig(`protocol = "TCP"`, `source_ip = "10.0.0.1"`)).apply()
	require.Regexp(t, "must be replaced.*A firewall rule widens", w.configure(ruleConfig(`protocol = "ANY"`, `source_ip = "10.0.0.1"`)).planText())
}

func TestPlanSaysWhenADirectionIsNotFiltered(t *testing.T) {
	w := newWorkspace(t)
	egressRule := ruleConfig(`protocol = "GRE"`, `type = "EGRESS"`)
	require.Contains(t, w.configure(egressRule).planText(), "The rule has no effect")

	nic, _ := w.IONOS.NIC(sim.DemoNIC)
	nic.FirewallType = "BIDIRECTIONAL"
	w.IONOS.SetNIC(sim.DemoNIC, nic)
	require.NotContains(t, w.planText(), "no effect")
	adopting := ruleSetConfig(sshRule, adminRule)
	require.NotContains(t, w.configure(adopting).planText(), "stop filtering")
	require.Contains(t, w.configure(strings.Replace(adopting, onNIC, onNIC+"\nfirewall_direction = \"INGRESS\"", 1)).planText(), "stop filtering")
}

func TestIgnoredDirectionIsNotWritten(t *testing.T) {
	w := newWorkspace(t)
	config := func(rules ...string) string {
		return strings.Replace(ruleSetConfig(rules...), onNIC, onNIC+"\nfirewall_direction = \"INGRESS\"\nlifecycle { ignore_changes = [firewall_direction] }", 1)
	}
	w.configure(config(sshRule, adminRule)).apply()
	nic, _ := w.IONOS.NIC(sim.DemoNIC)
	nic.FirewallType = "BIDIRECTIONAL"
	w.IONOS.SetNIC(sim.DemoNIC, nic)
	w.configure(config(sshRule)).apply()
	nic, _ = w.IONOS.NIC(sim.DemoNIC)
	require.Equal(t, "BIDIRECTIONAL", nic.FirewallType)
}

func TestFirewallThatIsOffIsDrift(t *testing.T) {
	w := newWorkspace(t)
	nicState := func() sim.IONOSNICState {
		nic, _ := w.IONOS.NIC(sim.DemoNIC)
		return nic
	}
	config := ruleSetConfig(sshRule, adminRule)
	w.configure(config).apply()
	nic := nicState()
	nic.FirewallActive = false
	w.IONOS.SetNIC(sim.DemoNIC, nic)
	require.Regexp(t, "firewall_active = false -> true.*The firewall is off", w.planText())
	require.Contains(t, w.configure(ruleConfig(`protocol = "ICMP"`)).planText(), "The rule has no effect")
	w.configure(config).apply()
	require.True(t, nicState().FirewallActive)

	config = strings.Replace(config, onNIC, onNIC+"\nfirewall_active = false\nfirewall_direction = \"BIDIRECTIONAL\"", 1)
	require.Contains(t, w.configure(config).planText(), "will be turned off")
	w.apply()
	require.False(t, nicState().FirewallActive)
	require.Equal(t, "BIDIRECTIONAL", nicState().FirewallType)
	w.requireEmptyPlan()
}

// The state has the rules in another order, and the unknown value turns out to be what it was.
func TestFinalPlanAgreesWithTheFirst(t *testing.T) {
	w := newWorkspace(t)
	w.configure(ruleSetConfig(adminRule, sshRule)).apply()
	w.ClearRequests()
	unknownSSH := strings.Replace(sshRule, `"198.51.100.0/24"`, "terraform_data.later.output", 1)
	w.configure(later(`"198.51.100.0/24"`) + ruleSetConfig(unknownSSH, adminRule)).apply()
	require.Empty(t, w.Writes())
	w.requireEmptyPlan()
}
