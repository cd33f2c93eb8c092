package sim

// Metal simulates Metal.
type Metal struct{ s *Server }

func newMetal(s *Server) *Metal { return &Metal{s: s} }

// URL is the API's base URL.
func (a *Metal) URL() string { return a.s.url + "/metal/v1" }
