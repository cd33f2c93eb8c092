package learn_test

import "github.com/steady-sdk/steady/drift"

// tokenRules compares the objects at "/v1/acl/token/*". Writes that it was learnt from: 1.
var tokenRules = drift.MustCompile(
	// Assigned: sent the blank "", and read "579747a3-7ab8-aaf5-5e36-b9e663f2f70c".
	drift.Rule{Path: "AccessorID", Mode: drift.Assigned, Unset: []any{""}},
	// Computed: sent 0, and read 14.
	drift.Rule{Path: "CreateIndex", Mode: drift.Computed},
	// Computed: sent "0001-01-01T00:00:00Z", and read "2026-12-31T07:28:41.653240168Z".
	drift.Rule{Path: "CreateTime", Mode: drift.Computed},
	// Assigned: not sent, and read "ynRwYhtH98/l8mri8tt96HeM58380iCoJ9QjRLicK1k=".
	drift.Rule{Path: "Hash", Mode: drift.Assigned},
	// Computed: sent 0, and read 14.
	drift.Rule{Path: "ModifyIndex", Mode: drift.Computed},
	// Assigned: sent the blank "", and read "00000000-0000-0000-0000-000000000001".
	drift.Rule{Path: "Policies.*.ID", Mode: drift.Assigned, Unset: []any{""}},
	// Assigned: sent the blank "", and read (sensitive).
	// Sensitive: it holds a secret, which a plan should not print.
	drift.Rule{Path: "SecretID", Mode: drift.Assigned, Unset: []any{""}, Sensitive: true},
	// Reordered: sent [{"ServiceName": "web"}, {"ServiceName": "db"}], and read [{"ServiceName": "db"}, {"ServiceName": "web"}].
	drift.Rule{Path: "ServiceIdentities", Unordered: true},
)

// queuesRules compares the objects at "/api/queues/*/*". Writes that it was learnt from: 1.
var queuesRules = drift.MustCompile(
	// Defaulted: not sent, and read false.
	drift.Rule{Path: "auto_delete", Default: drift.Value(false)},
	// Defaulted: not sent, and read [].
	drift.Rule{Path: "consumer_details", Default: drift.Value([]byte("[]"))},
	// Defaulted: not sent, and read [].
	drift.Rule{Path: "deliveries", Default: drift.Value([]byte("[]"))},
	// Defaulted: not sent, and read false.
	drift.Rule{Path: "exclusive", Default: drift.Value(false)},
	// Defaulted: not sent, and read {"fullsweep_after": -1, "max_heap_size": -1, "min_bin_vheap_size": -1, "….
	drift.Rule{Path: "garbage_collection", Default: drift.Value([]byte(`{"fullsweep_after":-1,"max_heap_size":-1,"min_bin_vheap_size":-1,"min_heap_size":-1,"minor_gcs":-1}`))},
	// Defaulted: not sent, and read [].
	drift.Rule{Path: "incoming", Default: drift.Value([]byte("[]"))},
	// Defaulted: not sent, and read false.
	drift.Rule{Path: "internal", Default: drift.Value(false)},
	// Assigned: not sent, and read false.
	drift.Rule{Path: "internal_owner", Mode: drift.Assigned},
	// Defaulted: not sent, and read 0.
	drift.Rule{Path: "messages", Default: drift.Value(0)},
	// Defaulted: not sent, and read {"rate": 0.0}.
	drift.Rule{Path: "messages_details", Default: drift.Value([]byte(`{"rate":0.0}`))},
	// Defaulted: not sent, and read 0.
	drift.Rule{Path: "messages_ready", Default: drift.Value(0)},
	// Defaulted: not sent, and read {"rate": 0.0}.
	drift.Rule{Path: "messages_ready_details", Default: drift.Value([]byte(`{"rate":0.0}`))},
	// Defaulted: not sent, and read 0.
	drift.Rule{Path: "messages_unacknowledged", Default: drift.Value(0)},
	// Defaulted: not sent, and read {"rate": 0.0}.
	drift.Rule{Path: "messages_unacknowledged_details", Default: drift.Value([]byte(`{"rate":0.0}`))},
	// Assigned: not sent, and read "orders", which repeats a part of the request.
	drift.Rule{Path: "name", Mode: drift.Assigned},
	// Assigned: not sent, and read "lab@localhost".
	drift.Rule{Path: "node", Mode: drift.Assigned},
	// Assigned: not sent, and read "running".
	drift.Rule{Path: "state", Mode: drift.Assigned},
	// Assigned: not sent, and read "/", which repeats a part of the request.
	drift.Rule{Path: "vhost", Mode: drift.Assigned},
)

// portsRules compares the objects at "/v2.0/ports/*". Writes that it was learnt from: 1.
// Its paths start inside the field "port".
var portsRules = drift.MustCompile(
	// Defaulted: not sent, and read [].
	drift.Rule{Path: "allowed_address_pairs", Default: drift.Value([]byte("[]"))},
	// Assigned: not sent, and read "".
	drift.Rule{Path: "binding:host_id", Mode: drift.Assigned},
	// Defaulted: not sent, and read {}.
	drift.Rule{Path: "binding:profile", Default: drift.Value([]byte("{}"))},
	// Defaulted: not sent, and read {}.
	drift.Rule{Path: "binding:vif_details", Default: drift.Value([]byte("{}"))},
	// Defaulted: not sent, and read "unbound".
	drift.Rule{Path: "binding:vif_type", Default: drift.Value("unbound")},
	// Computed: not sent, and read "2026-12-31T07:15:09Z".
	drift.Rule{Path: "created_at", Mode: drift.Computed},
	// Assigned: not sent, and read "".
	drift.Rule{Path: "device_id", Mode: drift.Assigned},
	// Assigned: not sent, and read "".
	drift.Rule{Path: "device_owner", Mode: drift.Assigned},
	// Assigned: not sent, and read [{"fqdn": "host-192-0-2-8.lab.example.", "hostname": "host-192-0-2-8", "….
	drift.Rule{Path: "dns_assignment", Mode: drift.Assigned},
	// Assigned: not sent, and read "".
	drift.Rule{Path: "dns_name", Mode: drift.Assigned},
	// Defaulted: not sent, and read [].
	drift.Rule{Path: "extra_dhcp_opts", Default: drift.Value([]byte("[]"))},
	// Assigned: not sent, and read [{"ip_address": "192.0.2.8", "subnet_id": "06119b7d-ad5e-4621-beac-11183….
	drift.Rule{Path: "fixed_ips", Mode: drift.Assigned},
	// Assigned: not sent, and read "df43fa90-bcd1-4050-83a3-d50731c7fd1d", which repeats a part of the request.
	drift.Rule{Path: "id", Mode: drift.Assigned},
	// Defaulted: not sent, and read true.
	drift.Rule{Path: "port_security_enabled", Default: drift.Value(true)},
	// Assigned: not sent, and read "43523d0ae7ca46eb8174c0a4482d07db".
	drift.Rule{Path: "project_id", Mode: drift.Assigned},
	// Computed: not sent, and read 1.
	drift.Rule{Path: "revision_number", Mode: drift.Computed},
	// Assigned: not sent, and read ["2bbab04f-95da-4e55-a6b8-00550ecd1b4f"].
	drift.Rule{Path: "security_groups", Mode: drift.Assigned},
	// Assigned: not sent, and read "DOWN".
	drift.Rule{Path: "status", Mode: drift.Assigned},
	// Defaulted: not sent, and read [].
	drift.Rule{Path: "tags", Default: drift.Value([]byte("[]"))},
	// Assigned: not sent, and read "43523d0ae7ca46eb8174c0a4482d07db".
	drift.Rule{Path: "tenant_id", Mode: drift.Assigned},
	// Computed: not sent, and read "2026-12-31T07:15:10Z".
	drift.Rule{Path: "updated_at", Mode: drift.Computed},
)

// nodesRules compares the objects at "/v1/nodes/*". Writes that it was learnt from: 1.
var nodesRules = drift.MustCompile(
	// Defaulted: not sent, and read "fake".
	drift.Rule{Path: "bios_interface", Default: drift.Value("fake")},
	// Defaulted: not sent, and read "fake".
	drift.Rule{Path: "boot_interface", Default: drift.Value("fake")},
	// Defaulted: not sent, and read {}.
	drift.Rule{Path: "clean_step", Default: drift.Value([]byte("{}"))},
	// Defaulted: not sent, and read "localhost".
	drift.Rule{Path: "conductor", Default: drift.Value("localhost")},
	// Defaulted: not sent, and read "".
	drift.Rule{Path: "conductor_group", Default: drift.Value("")},
	// Defaulted: not sent, and read false.
	drift.Rule{Path: "console_enabled", Default: drift.Value(false)},
	// Defaulted: not sent, and read "fake".
	drift.Rule{Path: "console_interface", Default: drift.Value("fake")},
	// Computed: not sent, and read "2026-12-31T07:28:26.707785+00:00".
	drift.Rule{Path: "created_at", Mode: drift.Computed},
	// Defaulted: not sent, and read "fake".
	drift.Rule{Path: "deploy_interface", Default: drift.Value("fake")},
	// Defaulted: not sent, and read {}.
	drift.Rule{Path: "deploy_step", Default: drift.Value([]byte("{}"))},
	// Write-only: a value was sent, and read as "******".
	drift.Rule{Path: "driver_info.ipmi_password", Mode: drift.WriteOnly, Unset: []any{"******"}},
	// Defaulted: not sent, and read {}.
	drift.Rule{Path: "driver_internal_info", Default: drift.Value([]byte("{}"))},
	// Defaulted: not sent, and read {}.
	drift.Rule{Path: "extra", Default: drift.Value([]byte("{}"))},
	// Defaulted: not sent, and read "fake".
	drift.Rule{Path: "inspect_interface", Default: drift.Value("fake")},
	// Defaulted: not sent, and read {}.
	drift.Rule{Path: "instance_info", Default: drift.Value([]byte("{}"))},
	// Computed: not sent, and read [{"href": "__ORIGIN_1__/v1/nodes/5863fa06-ad0a-4bf9-bd63-6fabc7adfbbf", ….
	drift.Rule{Path: "links", Mode: drift.Computed},
	// Defaulted: not sent, and read false.
	drift.Rule{Path: "maintenance", Default: drift.Value(false)},
	// Defaulted: not sent, and read "fake".
	drift.Rule{Path: "management_interface", Default: drift.Value("fake")},
	// Defaulted: not sent, and read {}.
	drift.Rule{Path: "network_data", Default: drift.Value([]byte("{}"))},
	// Defaulted: not sent, and read "neutron".
	drift.Rule{Path: "network_interface", Default: drift.Value("neutron")},
	// Assigned: not sent, and read "43523d0ae7ca46eb8174c0a4482d07db".
	drift.Rule{Path: "owner", Mode: drift.Assigned},
	// Assigned: not sent, and read [{"href": "__ORIGIN_1__/v1/nodes/5863fa06-ad0a-4bf9-bd63-6fabc7adfbbf/po….
	drift.Rule{Path: "portgroups", Mode: drift.Assigned},
	// Assigned: not sent, and read [{"href": "__ORIGIN_1__/v1/nodes/5863fa06-ad0a-4bf9-bd63-6fabc7adfbbf/po….
	drift.Rule{Path: "ports", Mode: drift.Assigned},
	// Defaulted: not sent, and read "fake".
	drift.Rule{Path: "power_interface", Default: drift.Value("fake")},
	// Defaulted: not sent, and read false.
	drift.Rule{Path: "protected", Default: drift.Value(false)},
	// Assigned: not sent, and read "enroll".
	drift.Rule{Path: "provision_state", Mode: drift.Assigned},
	// Defaulted: not sent, and read {}.
	drift.Rule{Path: "raid_config", Default: drift.Value([]byte("{}"))},
	// Defaulted: not sent, and read "fake".
	drift.Rule{Path: "raid_interface", Default: drift.Value("fake")},
	// Defaulted: not sent, and read "fake".
	drift.Rule{Path: "rescue_interface", Default: drift.Value("fake")},
	// Defaulted: not sent, and read false.
	drift.Rule{Path: "retired", Default: drift.Value(false)},
	// Assigned: not sent, and read [{"href": "__ORIGIN_1__/v1/nodes/5863fa06-ad0a-4bf9-bd63-6fabc7adfbbf/st….
	drift.Rule{Path: "states", Mode: drift.Assigned},
	// Defaulted: not sent, and read "noop".
	drift.Rule{Path: "storage_interface", Default: drift.Value("noop")},
	// Defaulted: not sent, and read {}.
	drift.Rule{Path: "target_raid_config", Default: drift.Value([]byte("{}"))},
	// Defaulted: not sent, and read [].
	drift.Rule{Path: "traits", Default: drift.Value([]byte("[]"))},
	// Assigned: not sent, and read "5863fa06-ad0a-4bf9-bd63-6fabc7adfbbf", which repeats a part of the request.
	drift.Rule{Path: "uuid", Mode: drift.Assigned},
	// Defaulted: not sent, and read "fake".
	drift.Rule{Path: "vendor_interface", Default: drift.Value("fake")},
	// Assigned: not sent, and read [{"href": "__ORIGIN_1__/v1/nodes/5863fa06-ad0a-4bf9-bd63-6fabc7adfbbf/vo….
	drift.Rule{Path: "volume", Mode: drift.Assigned},
)
