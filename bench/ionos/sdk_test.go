package ionos

import (
	"cmp"
	"fmt"
	"net/http"
	"testing"

	official "github.com/ionos-cloud/sdk-go/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

// pair is the two clients on one simulator, over loopback.
type pair struct {
	t      *testing.T
	sim    *sim.Server
	ours   *steady.FirewallService
	theirs *official.APIClient
	nic    steady.NICRef
}

// newPair sends our client's requests through transport, if that is not nil.
func newPair(t *testing.T, transport http.RoundTripper) pair {
	s, err := sim.Start(sim.Options{})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	client, err := steady.NewClient(steady.WithIONOS(s.IONOS.URL(), s.Token()), steady.WithHTTPClient(&http.Client{Transport: transport}))
	require.NoError(t, err)
	theirs := official.NewAPIClient(official.NewConfiguration("", "", s.Token(), s.IONOS.URL()))
	return pair{t, s, client.Firewall, theirs, steady.NICRef(s.IONOS.AddNIC(sim.IONOSNIC{}))}
}

// done waits for a write of the official SDK, by its own means.
func (p pair) done(resp *official.APIResponse, err error) {
	p.t.Helper()
	require.NoError(p.t, err)
	_, err = p.theirs.WaitForRequest(p.t.Context(), resp.Header.Get("Location"))
	require.NoError(p.t, err)
}

var echoReply = steady.FirewallRuleSpec{Name: "pong", Protocol: steady.ProtocolICMP, ICMPType: steady.Some(0), SourceIP: steady.Some("192.0.2.0/24")}

func officialEchoReply() official.FirewallRule {
	return official.FirewallRule{Properties: &official.FirewallruleProperties{
		Name: new("pong"), Protocol: new("ICMP"), IcmpType: new(int32(0)), SourceIp: new("192.0.2.0/24"),
	}}
}

func TestOfficialSDKReadsWhatWeWrote(t *testing.T) {
	p, ctx := newPair(t, nil), t.Context()
	dc, server := p.nic.DatacenterID, p.nic.ServerID
	want := officialEchoReply().Properties
	want.Type, want.IpVersion = new("INGRESS"), new("IPv4")

	rule, _, err := p.ours.Create(ctx, p.nic, echoReply)
	require.NoError(t, err)
	read, _, err := p.theirs.FirewallRulesApi.DatacentersServersNicsFirewallrulesFindById(ctx, dc, server, p.nic.NICID, rule.ID).Execute()
	require.NoError(t, err)
	assert.Equal(t, want, read.Properties)

	nic, _, err := p.ours.CreateNIC(ctx, dc, server, steady.NICSpec{LAN: 2, Rules: []steady.FirewallRuleSpec{echoReply}})
	require.NoError(t, err)
	readNIC, _, err := p.theirs.NetworkInterfacesApi.DatacentersServersNicsFindById(ctx, dc, server, nic.NICID).Depth(2).Execute()
	require.NoError(t, err)
	assert.Equal(t, want, (*readNIC.Entities.Firewallrules.Items)[0].Properties)

	group, _, err := p.ours.CreateSecurityGroup(ctx, dc, steady.SecurityGroupSpec{Name: "g", Rules: []steady.FirewallRuleSpec{echoReply}})
	require.NoError(t, err)
	_, _, err = p.ours.Patch(ctx, group, group.Rules[0].ID, steady.FirewallRulePatch{ICMPType: steady.Null[int]()})
	require.NoError(t, err)
	list, _, err := p.theirs.SecurityGroupsApi.DatacentersSecuritygroupsRulesGet(ctx, dc, group.GroupID).Depth(1).Execute()
	require.NoError(t, err)
	want.IcmpType = nil
	assert.Equal(t, want, (*list.Items)[0].Properties)

	log, _, err := p.theirs.RequestsApi.RequestsGet(ctx).Depth(2).FilterMethod("POST").Execute()
	require.NoError(t, err)
	assert.Len(t, *log.Items, 3)
}

func TestWeReadWhatTheOfficialSDKWrote(t *testing.T) {
	p, ctx := newPair(t, nil), t.Context()
	dc, server, rules := p.nic.DatacenterID, p.nic.ServerID, p.theirs.FirewallRulesApi
	inSync := func(owner steady.RuleOwner, wanted ...steady.FirewallRuleSpec) {
		t.Helper()
		plan, err := p.ours.Sync(ctx, owner, wanted, &steady.SyncOptions{Prune: true, DryRun: true})
		require.NoError(t, err)
		assert.Empty(t, plan.Changes)
	}

	rule, resp, err := rules.DatacentersServersNicsFirewallrulesPost(ctx, dc, server, p.nic.NICID).Firewallrule(officialEchoReply()).Execute()
	p.done(resp, err)
	inSync(p.nic, echoReply)

	var patch official.FirewallruleProperties
	patch.SetSourceIpNil()
	_, resp, err = rules.DatacentersServersNicsFirewallrulesPatch(ctx, dc, server, p.nic.NICID, *rule.Id).Firewallrule(patch).Execute()
	p.done(resp, err)
	inSync(p.nic, steady.FirewallRuleSpec{Name: "pong", Protocol: "ICMP", ICMPType: steady.Some(0)})

	whole := official.FirewallRule{Properties: &official.FirewallruleProperties{IcmpCode: new(int32(0))}}
	_, resp, err = rules.DatacentersServersNicsFirewallrulesPut(ctx, dc, server, p.nic.NICID, *rule.Id).Firewallrule(whole).Execute()
	p.done(resp, err)
	inSync(p.nic, steady.FirewallRuleSpec{Protocol: "ICMP", ICMPCode: steady.Some(0)})

	p.done(rules.DatacentersServersNicsFirewallrulesDelete(ctx, dc, server, p.nic.NICID, *rule.Id).Execute())
	inSync(p.nic)

	nic, resp, err := p.theirs.NetworkInterfacesApi.DatacentersServersNicsPost(ctx, dc, server).Nic(official.Nic{
		Properties: &official.NicProperties{Lan: new(int32(1))},
		Entities:   &official.NicEntities{Firewallrules: &official.FirewallRules{Items: &[]official.FirewallRule{officialEchoReply()}}},
	}).Execute()
	p.done(resp, err)
	read, _, err := p.ours.GetNIC(ctx, steady.NICRef{DatacenterID: dc, ServerID: server, NICID: *nic.Id})
	require.NoError(t, err)
	assert.Equal(t, steady.Some(0), read.Rules[0].ICMPType)

	group := steady.SecurityGroupRef(p.sim.IONOS.AddGroup(sim.IONOSGroup{DatacenterID: dc}))
	_, resp, err = p.theirs.SecurityGroupsApi.DatacentersSecuritygroupsFirewallrulesPost(ctx, dc, group.GroupID).FirewallRule(officialEchoReply()).Execute()
	p.done(resp, err)
	inSync(group, echoReply)
}

func TestOfficialSDKFindsWhatOurInventoryHas(t *testing.T) {
	p, ctx := newPair(t, nil), t.Context()
	p.sim.SeedDemo()
	inventory, err := p.ours.Inventory(ctx, "")
	require.NoError(t, err)
	var ours, theirs []string
	for _, datacenter := range inventory.Datacenters {
		for _, server := range datacenter.Servers {
			for _, nic := range server.NICs {
				ours = append(ours, fmt.Sprintln(datacenter.Name, server.Name, nic.Name, nic.NICID, nic.FirewallActive, len(nic.Rules)))
			}
		}
	}

	datacenters, _, err := p.theirs.DataCentersApi.DatacentersGet(ctx).Depth(1).Execute()
	require.NoError(t, err)
	for _, datacenter := range *datacenters.Items {
		servers, _, err := p.theirs.ServersApi.DatacentersServersGet(ctx, *datacenter.Id).Depth(5).Execute()
		require.NoError(t, err)
		for _, server := range *servers.Items {
			for _, nic := range *server.Entities.Nics.Items {
				theirs = append(theirs, fmt.Sprintln(text(datacenter.Properties.Name), text(server.Properties.Name), text(nic.Properties.Name),
					*nic.Id, *nic.Properties.FirewallActive, len(*nic.Entities.Firewallrules.Items)))
			}
		}
	}
	assert.ElementsMatch(t, ours, theirs)
	assert.Len(t, ours, 8)

	lans, _, err := p.theirs.LANsApi.DatacentersLansGet(ctx, sim.DemoDatacenter).Depth(1).Execute()
	require.NoError(t, err)
	require.Len(t, *lans.Items, 2)
	assert.True(t, *(*lans.Items)[0].Properties.Public)
	server, _, err := p.theirs.ServersApi.DatacentersServersFindById(ctx, sim.DemoDatacenter, sim.DemoServer).Execute()
	require.NoError(t, err)
	assert.Equal(t, "web-1", *server.Properties.Name)
}

func text(s *string) string { return *cmp.Or(s, new("")) }

func TestBothClientsChangeNICsAndAttachGroups(t *testing.T) {
	p, ctx := newPair(t, nil), t.Context()
	dc, server, nics := p.nic.DatacenterID, p.nic.ServerID, p.theirs.NetworkInterfacesApi
	first, second := p.sim.IONOS.AddGroup(sim.IONOSGroup{DatacenterID: dc}).GroupID, p.sim.IONOS.AddGroup(sim.IONOSGroup{DatacenterID: dc}).GroupID

	_, resp, err := nics.DatacentersServersNicsPatch(ctx, dc, server, p.nic.NICID).Nic(official.NicProperties{FirewallActive: new(false)}).Execute()
	p.done(resp, err)
	_, resp, err = p.theirs.SecurityGroupsApi.DatacentersServersNicsSecuritygroupsPut(ctx, dc, server, p.nic.NICID).
		Securitygroups(official.ListOfIds{Ids: &[]string{first}}).Execute()
	p.done(resp, err)
	_, resp, err = p.theirs.SecurityGroupsApi.DatacentersServersSecuritygroupsPut(ctx, dc, server).
		Securitygroups(official.ListOfIds{Ids: &[]string{second}}).Execute()
	p.done(resp, err)
	nic, _, err := p.ours.GetNIC(ctx, p.nic)
	require.NoError(t, err)
	assert.False(t, nic.FirewallActive)
	onServer, err := p.ours.AttachedSecurityGroups(ctx, steady.ServerRef{DatacenterID: dc, ServerID: server})
	require.NoError(t, err)
	assert.Equal(t, []string{second}, onServer)

	_, _, err = p.ours.UpdateNIC(ctx, p.nic, steady.NICPatch{FirewallActive: steady.Some(true), FirewallDirection: steady.Some(steady.DirectionEgress)})
	require.NoError(t, err)
	_, err = p.ours.AttachSecurityGroups(ctx, p.nic, second)
	require.NoError(t, err)
	read, _, err := nics.DatacentersServersNicsFindById(ctx, dc, server, p.nic.NICID).Depth(2).Execute()
	require.NoError(t, err)
	assert.True(t, *read.Properties.FirewallActive)
	assert.Equal(t, "EGRESS", *read.Properties.FirewallType)
	var attached []string
	for _, group := range *read.Entities.Securitygroups.Items {
		attached = append(attached, *group.Id)
	}
	assert.ElementsMatch(t, []string{first, second}, attached)
}
