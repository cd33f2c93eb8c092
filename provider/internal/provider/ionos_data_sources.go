package provider

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

const ionosStateDoc = "Such as `AVAILABLE`, or `BUSY` while a change is under way."

// searchKey is an argument that narrows a look-up. The SDK would take an empty one to mean any.
func searchKey(doc string, checks ...validator.String) schema.Attribute {
	return text(defaulted, doc, append(checks, stringvalidator.LengthAtLeast(1))...)
}

func idKey(kind string) schema.Attribute {
	return searchKey("The "+kind+"'s id. Set this or `name`.", stringvalidator.ExactlyOneOf(path.MatchRoot("name")))
}

func nameKey() schema.Attribute {
	return searchKey("Its exact name. If several have it, the error lists them with their ids.")
}

func datacenterKey() schema.Attribute {
	return searchKey("The id of its data center. Unset, every data center of the account is searched.")
}

// idOrName returns the one of the two arguments that is set.
func idOrName(c *steadytf.Call[*clients]) string {
	if id := c.Text("id"); id != "" {
		return id
	}
	return c.Text("name")
}

// matchingKeys returns what a look-up found, unless an id was given as a name or a name as an id.
// The SDK takes either, but an argument keeps its configured value, and would mislead whatever uses it.
func matchingKeys(c *steadytf.Call[*clients], read steadytf.Attributes) (steadytf.Attributes, error) {
	for _, key := range []string{"id", "name", "datacenter_id", "server_id"} {
		given := c.Text(key)
		if given != "" && !strings.EqualFold(given, read.Text(key)) {
			return nil, fmt.Errorf("%s is set to %q, but the match has the %s %q: give ids as ids and names as names", key, given, key, read.Text(key))
		}
	}
	return read, nil
}

// idsOrNull keeps the difference between no ids and an API that did not say.
func idsOrNull(ids []string) any {
	if ids == nil {
		return nil
	}
	return distinct(ids)
}

func datacenterDataSource() dataSource {
	return dataSource{
		name: "datacenter", api: ionosAPI, doc: "Finds a data center on IONOS Cloud by its id or its name.",
		schema: schemas{
			"id":                        idKey("data center"),
			"name":                      nameKey(),
			"description":               text(computed, "Free text."),
			"location":                  text(computed, "Such as `de/fra`."),
			"default_security_group_id": text(computed, "The group that each new server joins, or null if there is none."),
			"state":                     text(computed, ionosStateDoc),
		},
		read: findDatacenter,
	}
}

func findDatacenter(ctx context.Context, c *steadytf.Call[*clients]) (steadytf.Attributes, error) {
	d, err := c.Client.Firewall.FindDatacenter(ctx, idOrName(c))
	if err != nil {
		return nil, err
	}
	return matchingKeys(c, steadytf.Attributes{
		"id": d.ID, "name": orNull(d.Name), "description": orNull(d.Description), "location": d.Location,
		"default_security_group_id": orNull(d.DefaultSecurityGroupID), "state": d.State,
	})
}

func serverDataSource() dataSource {
	nic := nicSettingsSchema()
	nic["id"] = text(computed, "The NIC's id.")
	nic["name"] = text(computed, "The NIC's name, or null if it has none.")
	return dataSource{
		name: "server", api: ionosAPI, doc: "Finds a server on IONOS Cloud by its id or its name.",
		schema: schemas{
			"id":                 idKey("server"),
			"name":               nameKey(),
			"datacenter_id":      datacenterKey(),
			"state":              text(computed, ionosStateDoc),
			"security_group_ids": readOnlyTexts("The groups that are attached to the server, which all its NICs inherit."),
			"nics":               readOnlyObjects("Its NICs.", nic),
		},
		read: findServer,
	}
}

func findServer(ctx context.Context, c *steadytf.Call[*clients]) (steadytf.Attributes, error) {
	server, err := c.Client.Firewall.FindServer(ctx, c.Text("datacenter_id"), idOrName(c))
	if err != nil {
		return nil, err
	}
	nics := []steadytf.Attributes{}
	for _, nic := range server.NICs {
		nics = append(nics, describeNIC(nic))
	}
	return matchingKeys(c, steadytf.Attributes{
		"id": server.ServerID, "name": orNull(server.Name), "datacenter_id": server.DatacenterID, "state": server.State,
		"security_group_ids": idsOrNull(server.SecurityGroupIDs), "nics": nics,
	})
}

func nicSettingsSchema() schemas {
	return schemas{
		"lan":                number(computed, "The number of its LAN."),
		"mac":                text(computed, "Its MAC address."),
		"ips":                readOnlyTextList("Its IPv4 addresses. The first is the primary one."),
		"ipv6_ips":           readOnlyTextList("Its IPv6 addresses."),
		"dhcp":               flag(computed, "Whether it gets its address by DHCP."),
		"firewall_active":    flag(computed, "Whether its firewall is on. While it is off, the NIC's rules have no effect."),
		"firewall_direction": text(computed, "The traffic that the firewall filters: `INGRESS`, `EGRESS` or `BIDIRECTIONAL`."),
		"security_group_ids": readOnlyTexts("The groups that are attached to the NIC itself, without those of its server."),
	}
}

func describeNIC(nic *steady.NIC) steadytf.Attributes {
	return steadytf.Attributes{
		"id": nic.NICID, "name": orNull(nic.Name), "lan": nic.LAN, "mac": orNull(nic.MAC), "dhcp": nic.DHCP,
		"ips": append([]string{}, nic.IPs...), "ipv6_ips": append([]string{}, nic.IPv6IPs...),
		"firewall_active": nic.FirewallActive, "firewall_direction": orNull(string(nic.FirewallDirection)),
		"security_group_ids": idsOrNull(nic.SecurityGroupIDs),
	}
}

func nicDataSource() dataSource {
	s := nicSettingsSchema()
	s["id"] = searchKey("The NIC's id. Set this or `name`, or neither for the only NIC of `server_id`.",
		stringvalidator.ConflictsWith(path.MatchRoot("name")), stringvalidator.AtLeastOneOf(path.MatchRoot("name"), path.MatchRoot("server_id")))
	s["name"] = nameKey()
	s["datacenter_id"] = datacenterKey()
	s["server_id"] = searchKey("The id of its server. Unset, every server is searched.")
	s["state"] = text(computed, ionosStateDoc)
	s["rules"] = readOnlyRules("The NIC's own rules, without those of its groups.")
	return dataSource{
		name: "nic", api: ionosAPI, schema: s, read: findNIC,
		doc: "Finds a NIC on IONOS Cloud by its id or its name, or as the only one of a server.",
	}
}

func findNIC(ctx context.Context, c *steadytf.Call[*clients]) (steadytf.Attributes, error) {
	nic, err := c.Client.Firewall.FindNIC(ctx, c.Text("datacenter_id"), c.Text("server_id"), idOrName(c))
	if err != nil {
		return nil, err
	}
	read := describeNIC(nic)
	read["datacenter_id"], read["server_id"], read["state"] = nic.DatacenterID, nic.ServerID, nic.State
	read["rules"], err = describeRules(nic.Rules)
	if err != nil {
		return nil, err
	}
	return matchingKeys(c, read)
}

func securityGroupDataSource() dataSource {
	return dataSource{
		name: "security_group", api: ionosAPI, doc: "Finds a security group on IONOS Cloud by its id or its name.",
		schema: schemas{
			"id":            idKey("group"),
			"name":          nameKey(),
			"datacenter_id": datacenterKey(),
			"description":   text(computed, "Free text."),
			"state":         text(computed, ionosStateDoc),
			"server_ids":    readOnlyTexts("The servers that it is attached to."),
			"nic_ids":       readOnlyTexts("The NICs that it is attached to."),
			"rules":         readOnlyRules("The group's rules."),
		},
		read: findSecurityGroup,
	}
}

func findSecurityGroup(ctx context.Context, c *steadytf.Call[*clients]) (steadytf.Attributes, error) {
	group, err := c.Client.Firewall.FindSecurityGroup(ctx, c.Text("datacenter_id"), idOrName(c))
	if err != nil {
		return nil, err
	}
	rules, err := describeRules(group.Rules)
	if err != nil {
		return nil, err
	}
	return matchingKeys(c, steadytf.Attributes{
		"id": group.GroupID, "name": group.Name, "datacenter_id": group.DatacenterID, "description": orNull(group.Description),
		"state": group.State, "server_ids": idsOrNull(group.ServerIDs), "nic_ids": idsOrNull(group.NICIDs), "rules": rules,
	})
}

func readOnlyRules(doc string) schema.Attribute {
	return readOnlyObjects(doc, schemas{
		"id":               text(computed, "The rule's id."),
		"name":             text(computed, "Free text."),
		"protocol":         text(computed, "Such as `TCP`, `ICMP` or `ANY`."),
		"type":             text(computed, "`INGRESS` or `EGRESS`."),
		"ip_version":       text(computed, "`IPv4` or `IPv6`."),
		"source_mac":       text(computed, "The MAC address that it allows, or null for any."),
		"source_ip":        text(computed, "The address or CIDR block that traffic may come from, or null for any."),
		"target_ip":        text(computed, "The address or CIDR block that traffic may go to, or null for any."),
		"icmp_type":        number(computed, "The ICMP type that it allows, or null for every type."),
		"icmp_code":        number(computed, "The ICMP code that it allows, or null for every code."),
		"port_range_start": number(computed, "The first port that it allows, or null for every port."),
		"port_range_end":   number(computed, "The last port that it allows, or null for every port."),
	})
}

func describeRules(rules []*steady.FirewallRule) ([]steadytf.Attributes, error) {
	described := []steadytf.Attributes{}
	for _, rule := range rules {
		if !rule.InEffect() {
			continue
		}
		document, err := drift.Document(rule.FirewallRuleSpec)
		if err != nil {
			return nil, err
		}
		a := ruleFields.FromAPI(document)
		a["id"] = rule.ID
		described = append(described, a)
	}
	return described, nil
}
