package sim

// F5XC simulates the F5 Distributed Cloud config API.
type F5XC struct{ s *Server }

func newF5XC(s *Server) *F5XC { return &F5XC{s: s} }

// URL is the API's base URL.
func (a *F5XC) URL() string { return a.s.url + "/api/config" }
