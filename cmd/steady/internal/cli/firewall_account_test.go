package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

// More of the demo's ids.
const (
	web2Server, web2Public, web2Backend = demo + "c012", demo + "c013", demo + "c014"
	webGroup, adminGroup                = demo + "c004", demo + "c005"
)

func (r *rig) nic(id string) sim.IONOSNICState {
	state, exists := r.IONOS.NIC(id)
	require.True(r.t, exists)
	return state
}

func TestListings(t *testing.T) {
	r := newRig(t)
	assert.Regexp(t, sim.DemoDatacenter+` +frankfurt`, r.run(0, "datacenters list").stdout)
	assert.Regexp(t, web2Server+` +frankfurt +web-2 +public,backend +admin\n`, r.run(0, "servers list").stdout)
	assert.Regexp(t, web2Backend+` +frankfurt +web-2 +backend +2 private +\S+ +off +0 +admin\n`, r.run(0, "nics list").stdout)
	assert.Equal(t, web2Public+"\n"+web2Backend+"\n", r.run(0, "nics list --server web-2 -q").stdout)
	assert.Regexp(t, adminGroup+` +frankfurt +admin +1 +0 +2`, r.run(0, "groups list").stdout)
	assert.JSONEq(t, `{"groups": []}`, r.run(0, "groups list --datacenter berlin --json").stdout)
	r.run(3, "servers list --datacenter paris")
}

func TestANameStandsForAnID(t *testing.T) {
	r := newRig(t)
	assert.Contains(t, r.run(0, "firewall list --datacenter frankfurt --server web-1").stdout, "old-admin")
	assert.Contains(t, r.run(0, "firewall list --nic "+sim.DemoNIC).stdout, "old-admin")
	r.run(0, "firewall list --security-group admin")
	r.run(3, "firewall list --server web-9")
	ambiguous := r.run(2, "firewall list --server web-1").stderr
	assert.Contains(t, ambiguous, "frankfurt")
	assert.Contains(t, ambiguous, "berlin")
	assert.Contains(t, r.run(2, "firewall list --server web-2").stderr, "backend")
}

func TestCredentialsComeFromAProfile(t *testing.T) {
	r := newRig(t)
	t.Setenv("IONOS_TOKEN", "")
	r.run(2, "datacenters list")
	config := r.file("config.yaml", fmt.Sprintf(`version: 1.0
currentProfile: old
profiles:
  - {name: old, credentials: {token: expired}}
  - {name: new, credentials: {token: %s}}
environments: [{products: [{name: cloud, endpoints: [{name: %q}]}]}]
`, r.Token(), r.IONOS.URL()))
	r.run(4, "datacenters list --config "+config)
	r.run(0, "datacenters list --profile new --config "+config)
	assert.Contains(t, r.run(2, "datacenters list --profile other --config "+config).stderr, "other")
}

func TestUpdateNIC(t *testing.T) {
	r := newRig(t)
	const line = "nics update --json --server web-2 --nic backend --firewall on --direction bidirectional --ip 10.0.0.9"
	out := r.run(0, line+" --dry-run")
	assert.Equal(t, []string{"blocks-everything"}, out.doc().warningCodes())
	assert.Contains(t, out.stderr, "blocks all EGRESS traffic", "the server's group allows some ingress")
	require.Empty(t, r.Writes())

	r.run(0, line+" --yes")
	assert.Equal(t, sim.IONOSNICState{Name: "backend", LAN: 2, IPs: []string{"10.0.0.9"}, FirewallActive: true, FirewallType: "BIDIRECTIONAL"}, r.nic(web2Backend))
	assert.Equal(t, "unchanged", r.run(0, line).doc().Status)
	assert.Contains(t, r.run(0, "nics update --json --yes --firewall off --name lan --nic "+web2Backend).doc().warningCodes(), "opens-everything")
	assert.Equal(t, "lan", r.nic(web2Backend).Name)
}

func TestAttachAndDetachKeepOtherGroups(t *testing.T) {
	r := newRig(t)
	r.run(0, "groups attach web --yes --server web-2")
	assert.ElementsMatch(t, []string{adminGroup, webGroup}, r.IONOS.AttachedGroups(web2Server))
	r.run(0, "groups attach web admin --yes --server web-2 --nic public")
	doc := r.run(0, "groups detach admin --yes --json --server web-2 --nic public").doc()
	assert.Equal(t, []string{"still-attached"}, doc.warningCodes())
	assert.Equal(t, []string{webGroup}, r.IONOS.AttachedGroups(web2Public))
	assert.Len(t, r.IONOS.AttachedGroups(web2Server), 2)
	assert.Equal(t, "unchanged", r.run(0, "groups attach admin --json --server web-2").doc().Status)
	r.run(3, "groups attach nobody --yes --server web-2")
}

func TestAnExportOfTheAccountSyncsBackAsNoChange(t *testing.T) {
	r := newRig(t)
	// These have no name that picks them out.
	for _, name := range []string{"web-2", "", "on: #1"} {
		server := r.IONOS.AddServer(sim.DemoDatacenter, "", name)
		group := r.IONOS.AddNamedGroup(sim.IONOSGroup{DatacenterID: sim.DemoDatacenter}, "web")
		r.IONOS.SetAttachedGroups(server, group.GroupID)
		for range 2 {
			r.IONOS.AddNamedNIC(sim.IONOSNIC{DatacenterID: sim.DemoDatacenter, ServerID: server}, sim.IONOSNICState{Name: name})
		}
	}
	for _, flags := range []string{"", "--format json", "--json", "--datacenter berlin"} {
		r.piped = r.run(0, "firewall export "+flags).stdout
		r.run(0, "firewall validate -")
		assert.Equal(t, "unchanged", r.run(0, "firewall sync - --prune --check --json").doc().Status, flags)
	}
	assert.NotContains(t, r.piped, "id:")
	r.run(2, "firewall sync - --datacenter berlin")
}

const account = `
datacenters:
  - name: frankfurt
    groups:
      - {name: admin, description: operators}
      - name: monitoring
        rules: [{name: metrics, port: 9100/tcp}]
    servers:
      - name: web-2
        nics:
          - name: backend
            firewall: on
            groups: [monitoring]
            rules: [{name: app, port: 8080/tcp}]
`

func TestOneFileForManyOwners(t *testing.T) {
	r := newRig(t)
	r.SetCache(&sim.Cache{})
	line := "firewall sync --json " + r.file("account.yaml", account)
	assert.Equal(t, []string{"create_group", "update_group", "sync_rules", "attach_group", "update_nic"}, r.run(8, line+" --check").doc().stepKinds())

	r.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "POST /datacenters/*/servers/*/nics/*/firewallrules", Status: 403, Times: 1})
	doc := r.run(4, line+" --yes").doc()
	assert.Equal(t, []string{"done", "done", "to_do"}, []string{doc.Steps[0].State, doc.Steps[1].State, doc.Steps[2].State})
	assert.False(t, r.nic(web2Backend).FirewallActive, "the firewall is on without its rules")

	r.runArgs(0, doc.Resume[1:]...)
	assert.True(t, r.nic(web2Backend).FirewallActive)
	assert.Equal(t, []string{"app"}, r.ruleNames(web2Backend))
	assert.Equal(t, []string{"metrics"}, r.ruleNames(r.IONOS.AttachedGroups(web2Backend)[0]))
	r.run(0, line+" --check --prune")
	assert.Len(t, r.ruleNames(adminGroup), 1, "a list that is left out is not managed")
	assert.Equal(t, []string{adminGroup}, r.IONOS.AttachedGroups(web2Server))
}

func TestAFileOfDatacentersIsCheckedBeforeAnyWrite(t *testing.T) {
	r := newRig(t)
	const line = "firewall sync - --yes --prune --json"
	r.piped = strings.NewReplacer("[monitoring]", "[monitor]", "  - name: frankfurt", "  - name: paris\n  - name: frankfurt").Replace(account)
	assert.Equal(t, []struct{ Line int }{{3}, {14}}, r.run(3, line).doc().Faults)
	r.piped = account + "      - id: " + web2Server
	assert.Contains(t, r.run(2, line).stderr, `line 15: invalid server: "`+web2Server+`" is listed twice`)
	r.piped = account + "          - {name: public, rules: []}"
	assert.Contains(t, r.run(2, line).stderr, "frankfurt/web-2/public would lose every rule")

	r.piped = strings.Replace(account, "firewall: on", "", 1)
	assert.Equal(t, []string{"firewall-off"}, r.run(8, line+" --check").doc().warningCodes())

	r.terminal = answer{"y\n", func() { r.IONOS.AddRule(web2Backend, sim.IONOSRule{Name: "vpn", Protocol: "ESP"}) }}
	assert.Contains(t, r.run(7, "firewall sync --prune "+r.file("account.yaml", account)).stderr, "Nothing was changed.")
	assert.Empty(t, r.Writes())
}

func TestTheSameChangeToManyNICsIsShownOnce(t *testing.T) {
	r := newRig(t)
	r.piped = "datacenters:\n- name: berlin\n  servers:\n"
	for i := range 30 {
		server := r.IONOS.AddServer(demo+"d001", "", fmt.Sprint("n", i))
		r.IONOS.AddNamedNIC(sim.IONOSNIC{DatacenterID: demo + "d001", ServerID: server}, sim.IONOSNICState{Name: "eth0"}, sim.IONOSRule{Protocol: "GRE"})
		r.piped += fmt.Sprintf("  - {name: n%d, nics: [{name: eth0, rules: [{port: 22/tcp}]}]}\n", i)
	}
	out := r.run(0, "firewall sync - --prune --dry-run")
	assert.Contains(t, out.stdout, "30 NICs: change the rules\n")
	assert.Less(t, strings.Count(out.stdout+out.stderr, "\n"), 12, out.stdout+out.stderr)
	assert.Less(t, len(r.Requests()), 20)
}

func TestResumeLineCarriesTheDoubtOfAGroupsCreate(t *testing.T) {
	r := newRig(t)
	file := r.file("groups.yaml", "datacenters: [{name: berlin, groups: [{name: db, rules: [{port: 5432/tcp}]}]}]")
	r.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "POST", Times: 1})
	resume := r.run(6, "firewall sync --yes --json --timeout=1s "+file).doc().Resume
	assert.Contains(t, strings.Join(resume, " "), "--in-doubt-since=")
}

func TestCheckAgreesWithASyncAndNamesWhatTheFileOmits(t *testing.T) {
	r := newRig(t)
	r.piped = "datacenters: [{name: berlin, servers: [{name: backup, nics: [{name: public}]}]}]"
	assert.Empty(t, r.run(0, "firewall sync - --check --json").doc().Warnings, "its firewall is off, and a sync would leave that so")

	r.piped = "datacenters: [{name: berlin, servers: [{name: web-1, nics: [{name: public, rules: [{name: https, port: 443/tcp}]}]}]}]"
	out := r.run(0, "firewall sync - --check --prune --json")
	assert.Contains(t, out.stderr, "The file omits 2 NICs whose firewall is off: frankfurt/web-2/backend, berlin/backup/public\n")
	assert.Contains(t, out.stderr, "The file omits 4 NICs whose firewall is on: frankfurt/web-1/public, ")
	assert.Contains(t, out.stdout, `"path": "berlin/backup/public"`)

	for range 2 {
		r.IONOS.AddRule(sim.DemoNIC, sim.IONOSRule{Name: "twin", Protocol: "GRE"})
	}
	r.piped = r.run(0, "firewall export").stdout
	assert.Contains(t, r.run(0, "firewall sync - --check --prune").stdout, "Nothing to do")
	assert.Contains(t, r.run(0, "firewall sync - --yes --prune").stdout, "Nothing to do")
}

func TestDeleteGroup(t *testing.T) {
	r := newRig(t)
	r.IONOS.SetAttachedGroups(sim.DemoNIC, adminGroup, webGroup)
	assert.Contains(t, r.run(2, "groups delete admin --yes").stderr, "pass --detach")
	require.Empty(t, r.Writes())

	doc := r.run(0, "groups delete admin --detach --yes --json").doc()
	assert.Equal(t, []string{"detach_group", "detach_group", "detach_group", "delete_group"}, doc.stepKinds())
	assert.Equal(t, []string{webGroup}, r.IONOS.AttachedGroups(sim.DemoNIC))
	r.run(3, "groups delete admin --yes")
}

func TestUpdateNICSetsEachFamilyOfAddresses(t *testing.T) {
	r := newRig(t)
	r.run(0, "nics update --yes --ip 2001:DB8::1,2001:db8::2 --nic "+web2Backend)
	assert.Equal(t, []string{"2001:db8::1", "2001:db8::2"}, r.nic(web2Backend).IPv6IPs)
	assert.Equal(t, []string{"10.0.2.2"}, r.nic(web2Backend).IPs)
	r.run(0, "nics update --yes --ip 10.0.2.9 --ip 2001:db8::2 --nic "+web2Backend)
	assert.Equal(t, "[10.0.2.9] [2001:db8::2]", fmt.Sprint(r.nic(web2Backend).IPs, r.nic(web2Backend).IPv6IPs))
}
