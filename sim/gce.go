package sim

// GCE simulates Google Compute Engine.
type GCE struct{ s *Server }

func newGCE(s *Server) *GCE { return &GCE{s: s} }

// URL is the API's base URL.
func (a *GCE) URL() string { return a.s.url + "/compute/v1" }
