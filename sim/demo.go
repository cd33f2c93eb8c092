package sim

import "fmt"

// Ids that [Server.SeedDemo] gives to what it creates, whatever the seed.
const (
	DemoDevice        = "00000000-0000-4000-8000-00000000a001" // web-1
	DemoVLAN          = "00000000-0000-4000-8000-00000000b001" // number 1000 in metro da
	DemoDatacenter    = "00000000-0000-4000-8000-00000000c001"
	DemoServer        = "00000000-0000-4000-8000-00000000c002"
	DemoNIC           = "00000000-0000-4000-8000-00000000c003"
	DemoSecurityGroup = "00000000-0000-4000-8000-00000000c004"
)

// SeedDemo fills a new simulator with something to try each API on. Its ids
// are fixed, and all start with 00000000-0000-4000-8000-00000000.
//
// [MetalProject] gets these devices and VLANs:
//
//	a001  web-1    da  c3.small.x86   layer3             tags web, prod
//	a002  web-2    da  c3.small.x86   layer3             tags web, prod
//	a003  web-3    sv  c3.small.x86   layer3             tags web, staging
//	a004  db-1     da  m3.large.x86   hybrid             tags db, prod; VLAN 1001 on eth1
//	a005  edge-1   da  c3.medium.x86  hybrid-bonded      tags edge, prod; VLAN 1000 on bond0; an elastic address
//	a006  store-1  da  s3.xlarge.x86  layer2-bonded      tag storage; VLANs 1001 and 1002 (native) on bond0
//	a007  lab-1    da  n3.xlarge.x86  layer2-individual  tag lab; four ports; VLAN 1002 on eth3
//
//	b001  VLAN 1000  da  frontend
//	b002  VLAN 1001  da  backend
//	b003  VLAN 1002  da  storage
//	b004  VLAN 1000  sv  frontend
//
// IONOS gets two data centers, frankfurt (c001) and berlin (d001). In each,
// LAN 1 is public. These are the servers, with their NICs and rules:
//
//	frankfurt  c002 web-1    c003 public   LAN 1  ssh (c101) from one block; old-admin (c102)
//	           c012 web-2    c013 public   LAN 1  https
//	                         c014 backend  LAN 2  firewall off
//	           c022 db-1     c023 backend  LAN 2  postgres; postgres-web, which postgres shadows
//	           c032 bastion  c033 public   LAN 1  ssh from anywhere
//	berlin     d002 web-1    d003 public   LAN 1  https
//	           d012 backup   d013 public   LAN 1  firewall off
//
// Frankfurt has two security groups: web (c004), which is empty and not
// attached, and admin (c005), which allows SSH from the bastion and is attached
// to the servers web-2 and db-1.
//
// Compute Engine gets what [GCE.SeedExamples] adds.
func (s *Server) SeedDemo() {
	s.Metal.seedDemo()
	s.IONOS.seedDemo()
	s.GCE.SeedExamples()
}

func demoID(suffix int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012x", suffix) }

func (m *Metal) seedDemo() {
	frontend := m.AddVLAN(MetalVLAN{ID: DemoVLAN, VXLAN: 1000, Description: "frontend"}).ID
	backend := m.AddVLAN(MetalVLAN{ID: demoID(0xb002), VXLAN: 1001, Description: "backend"}).ID
	storage := m.AddVLAN(MetalVLAN{ID: demoID(0xb003), VXLAN: 1002, Description: "storage"}).ID
	m.AddVLAN(MetalVLAN{ID: demoID(0xb004), VXLAN: 1000, Description: "frontend", Metro: "sv"})

	m.AddDevice(MetalDevice{ID: DemoDevice, Hostname: "web-1", Tags: []string{"web", "prod"}})
	m.AddDevice(MetalDevice{ID: demoID(0xa002), Hostname: "web-2", Tags: []string{"web", "prod"}})
	m.AddDevice(MetalDevice{ID: demoID(0xa003), Hostname: "web-3", Tags: []string{"web", "staging"}, Metro: "sv"})
	m.AddDevice(MetalDevice{ID: demoID(0xa004), Hostname: "db-1", Tags: []string{"db", "prod"}, Plan: "m3.large.x86"}, func(d *MetalDevice) {
		d.SetNetworkType("hybrid")
		d.Port("eth1").VLANs = []string{backend}
	})
	m.AddDevice(MetalDevice{ID: demoID(0xa005), Hostname: "edge-1", Tags: []string{"edge", "prod"}, Plan: "c3.medium.x86"}, func(d *MetalDevice) {
		d.Port("bond0").VLANs = []string{frontend}
		d.Addresses = append(d.Addresses, MetalAddress{Address: "203.0.113.10", Public: true})
	})
	m.AddDevice(MetalDevice{ID: demoID(0xa006), Hostname: "store-1", Tags: []string{"storage"}, Plan: "s3.xlarge.x86"}, func(d *MetalDevice) {
		d.SetNetworkType("layer2-bonded")
		d.Port("bond0").VLANs, d.Port("bond0").Native = []string{backend, storage}, storage
	})
	m.AddDevice(MetalDevice{ID: demoID(0xa007), Hostname: "lab-1", Tags: []string{"lab"}, Plan: "n3.xlarge.x86"}, func(d *MetalDevice) {
		d.SetNetworkType("layer2-individual")
		d.Port("eth3").VLANs = []string{storage}
	})
}

func (a *IONOS) seedDemo() {
	tcp := func(id int, name string, port int, source string) IONOSRule {
		rule := IONOSRule{ID: demoID(id), Name: name, Protocol: "TCP", PortRangeStart: &port, PortRangeEnd: &port}
		if source != "" {
			rule.SourceIP = &source
		}
		return rule
	}
	public := func(ip string) IONOSNICState {
		return IONOSNICState{Name: "public", LAN: 1, IPs: []string{ip}, FirewallActive: true}
	}
	// server adds a server, and returns the ids for its first NIC.
	server := func(datacenter string, id int, name string) IONOSNIC {
		return IONOSNIC{DatacenterID: datacenter, ServerID: a.AddServer(datacenter, demoID(id), name), NICID: demoID(id + 1)}
	}

	frankfurt := a.AddDatacenter(IONOSDatacenter{ID: DemoDatacenter, Name: "frankfurt", Location: "de/fra"})
	a.AddLAN(frankfurt, IONOSLAN{ID: 1, Name: "internet", Public: true})
	a.AddLAN(frankfurt, IONOSLAN{ID: 2, Name: "backend"})
	a.AddNamedNIC(server(frankfurt, 0xc002, "web-1"), public("192.0.2.1"),
		tcp(0xc101, "ssh", 22, "198.51.100.0/24"), tcp(0xc102, "old-admin", 8443, ""))
	a.AddNamedGroup(IONOSGroup{frankfurt, DemoSecurityGroup}, "web")
	admin := a.AddNamedGroup(IONOSGroup{frankfurt, demoID(0xc005)}, "admin", tcp(0xc103, "ssh-from-bastion", 22, "192.0.2.4"))

	web := a.AddNamedNIC(server(frankfurt, 0xc012, "web-2"), public("192.0.2.2"), tcp(0xc111, "https", 443, ""))
	a.AddNamedNIC(IONOSNIC{frankfurt, web.ServerID, demoID(0xc014)}, IONOSNICState{Name: "backend", LAN: 2, IPs: []string{"10.0.2.2"}})
	db := a.AddNamedNIC(server(frankfurt, 0xc022, "db-1"), IONOSNICState{Name: "backend", LAN: 2, IPs: []string{"10.0.2.3"}, FirewallActive: true},
		tcp(0xc121, "postgres", 5432, "10.0.2.0/24"), tcp(0xc122, "postgres-web", 5432, "10.0.2.2"))
	a.AddNamedNIC(server(frankfurt, 0xc032, "bastion"), public("192.0.2.4"), tcp(0xc131, "ssh", 22, ""))
	a.seedAttachedGroups(web.ServerID, admin.GroupID)
	a.seedAttachedGroups(db.ServerID, admin.GroupID)

	berlin := a.AddDatacenter(IONOSDatacenter{ID: demoID(0xd001), Name: "berlin", Location: "de/txl"})
	a.AddLAN(berlin, IONOSLAN{ID: 1, Name: "internet", Public: true})
	a.AddNamedNIC(server(berlin, 0xd002, "web-1"), public("203.0.113.1"), tcp(0xd101, "https", 443, ""))
	a.AddNamedNIC(server(berlin, 0xd012, "backup"), IONOSNICState{Name: "public", IPs: []string{"203.0.113.2"}})
}
