package sim

// IONOS simulates IONOS Cloud API v6.
type IONOS struct{ s *Server }

func newIONOS(s *Server) *IONOS { return &IONOS{s: s} }

// URL is the API's base URL.
func (a *IONOS) URL() string { return a.s.url + "/cloudapi/v6" }
