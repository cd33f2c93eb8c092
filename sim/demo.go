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
// IONOS gets [DemoNIC] on [DemoServer], with the rules ssh (c101) and
// old-admin (c102), and [DemoSecurityGroup] with none, both in
// [DemoDatacenter]. Compute Engine gets what [GCE.SeedExamples] adds.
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
	a.AddNIC(IONOSNIC{DatacenterID: DemoDatacenter, ServerID: DemoServer, NICID: DemoNIC},
		IONOSRule{ID: demoID(0xc101), Name: "ssh", Protocol: "TCP", SourceIP: new("198.51.100.0/24"), PortRangeStart: new(22), PortRangeEnd: new(22)},
		IONOSRule{ID: demoID(0xc102), Name: "old-admin", Protocol: "TCP", PortRangeStart: new(8443), PortRangeEnd: new(8443)},
	)
	a.AddGroup(IONOSGroup{DatacenterID: DemoDatacenter, GroupID: DemoSecurityGroup})
}
