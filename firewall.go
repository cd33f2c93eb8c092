package steady

// FirewallService manages firewall rules on IONOS Cloud.
type FirewallService struct{}

type ionosConfig struct{}

func newFirewallService(*config) (*FirewallService, error) { return &FirewallService{}, nil }
