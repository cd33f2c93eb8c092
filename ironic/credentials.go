package ironic

import (
	"github.com/gophercloud/gophercloud/v2"

	"github.com/steady-sdk/steady/internal/osconfig"
)

// loginBody returns the body of POST /v3/auth/tokens.
func loginBody(login *osconfig.Login) (map[string]any, error) {
	auth := gophercloud.AuthOptions{
		UserID:                      login.User.ID,
		Username:                    login.User.Name,
		DomainID:                    login.User.DomainID,
		DomainName:                  login.User.DomainName,
		Password:                    login.Password,
		TokenID:                     login.Token,
		ApplicationCredentialID:     login.Application.ID,
		ApplicationCredentialName:   login.Application.Name,
		ApplicationCredentialSecret: login.ApplicationSecret,
		Scope:                       new(scopeOf(login)),
	}
	scope, err := auth.ToTokenV3ScopeMap()
	if err != nil {
		return nil, err
	}
	return auth.ToTokenV3CreateMap(scope)
}

// scopeOf returns the zero value for a login with no scope.
func scopeOf(login *osconfig.Login) gophercloud.AuthScope {
	if project := login.Project; project != (osconfig.Ref{}) {
		return gophercloud.AuthScope{ProjectID: project.ID, ProjectName: project.Name, DomainID: project.DomainID, DomainName: project.DomainName}
	}
	return gophercloud.AuthScope{DomainID: login.Domain.ID, DomainName: login.Domain.Name, TrustID: login.TrustID, System: login.System}
}
