package osconfig

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Login is what Keystone is sent. It has one of Password, Token and ApplicationSecret, and only what goes with that.
type Login struct {
	AuthURL string

	User     Ref
	Password string

	Token string

	Application       Ref
	ApplicationSecret string

	// At most one of these four is the scope.
	Project, Domain Ref
	TrustID         string
	System          bool
}

// Ref names something in Keystone by its id, or else by its name. The name of a user or a project needs a domain.
type Ref struct {
	ID, Name             string
	DomainID, DomainName string
}

// Secret returns the one secret of the login.
func (l *Login) Secret() string { return cmp.Or(l.Password, l.Token, l.ApplicationSecret) }

func hasNoLogin(s settings) bool { return strings.EqualFold(s.text("auth_type"), "none") }

// authType returns the type that is set, or else the one that the secrets suggest.
func authType(s settings) string {
	hasPassword := s.text("password") != "" && s.text("username", "user_id") != ""
	switch {
	case s.text("auth_type") != "":
		return s.text("auth_type")
	case s.text("application_credential_secret") != "":
		return "v3applicationcredential"
	case s.text("token") != "" && !hasPassword:
		return "token"
	}
	return "password"
}

func newLogin(s settings) (*Login, error) {
	if hasNoLogin(s) {
		return nil, nil
	}
	login := &Login{AuthURL: s.url("auth_url")}
	var err error
	switch kind := authType(s); kind {
	case "password", "v3password":
		err = errors.Join(login.setPassword(s), login.setScope(s))
	case "token", "v3token":
		login.Token = s.text("token")
		err = errors.Join(need(s, "token"), login.setScope(s))
	case "v3applicationcredential":
		err = login.setApplication(s)
	default:
		return nil, fmt.Errorf("auth_type %q is not supported: use password, token, v3applicationcredential or none. "+
			`"openstack token issue" gives a token for any other type`, kind)
	}

	switch {
	case login.AuthURL == "":
		return nil, need(s, "auth_url")
	case strings.HasPrefix(s.text("identity_api_version"), "2"), strings.HasSuffix(strings.TrimRight(login.AuthURL, "/"), "/v2.0"):
		return nil, errors.New("version 2 of Keystone's API is not supported: check identity_api_version and auth_url")
	case s.text("service_provider") != "":
		return nil, errors.New("service_provider is not supported: log in to that provider's own Keystone")
	case err != nil:
		return nil, err
	}
	return login, nil
}

// need returns an error that names the first setting and its variable, unless one of these settings is there.
func need(s settings, names ...string) error {
	if strings.TrimSpace(s.text(names...)) != "" {
		return nil
	}
	return fmt.Errorf("there is no %s (OS_%s)", names[0], strings.ToUpper(names[0]))
}

func (l *Login) setPassword(s settings) error {
	l.User = newRef(s, "user", "username")
	l.Password = s.text("password")
	return cmp.Or(need(s, "username", "user_id"), need(s, "password"))
}

// setApplication sets no scope, because an application credential has its own.
func (l *Login) setApplication(s settings) error {
	l.ApplicationSecret = s.text("application_credential_secret")
	if id := s.text("application_credential_id"); id != "" {
		l.Application = Ref{ID: id}
		return need(s, "application_credential_secret")
	}
	l.Application = Ref{Name: s.text("application_credential_name")}
	l.User = newRef(s, "user", "username")
	return cmp.Or(
		need(s, "application_credential_id", "application_credential_name"),
		need(s, "application_credential_secret"),
		need(s, "username", "user_id"),
	)
}

func (l *Login) setScope(s settings) error {
	project := s.text("project_id", "project_name")
	system := s.text("system_scope")
	var scopes []string
	for name, value := range map[string]string{"a project": project, "system_scope": system, "trust_id": s.text("trust_id")} {
		if value != "" {
			scopes = append(scopes, name)
		}
	}
	slices.Sort(scopes)
	switch {
	case len(scopes) > 1:
		return fmt.Errorf("a login has one scope, and this has %s", strings.Join(scopes, " and "))
	case s.text("trust_id") != "":
		l.TrustID = s.text("trust_id")
	case project != "":
		l.Project = newRef(s, "project", "project_name")
	case system == "all":
		l.System = true
	case system != "":
		return fmt.Errorf(`system_scope must be "all", not %q`, system)
	case s.text("domain_id") != "":
		l.Domain = Ref{ID: s.text("domain_id")}
	default:
		l.Domain = Ref{Name: s.text("domain_name")}
	}
	return nil
}

// newRef returns the user or the project. An id outranks a name, and its own domain outranks those that serve both.
func newRef(s settings, kind, nameKey string) Ref {
	if id := s.text(kind + "_id"); id != "" {
		return Ref{ID: id}
	}
	name := s.text(nameKey)
	for _, prefix := range []string{kind + "_domain", "domain", "default_domain"} {
		if id := s.text(prefix + "_id"); id != "" {
			return Ref{Name: name, DomainID: id}
		}
		if domain := s.text(prefix + "_name"); domain != "" {
			return Ref{Name: name, DomainName: domain}
		}
	}
	return Ref{Name: name, DomainID: cmp.Or(s.text("default_domain"), "default")}
}
