package provider

import (
	"cmp"
	"errors"
	"net/http"
	"os"
	"strconv"
)

// This file has the variables by which Google's tools change a login. Each is honoured or refused.

const googleUniverse = "googleapis.com"

// checkGoogleEnvironment refuses a variable that asks for a login which the provider cannot make.
func checkGoogleEnvironment() error {
	universe := cmp.Or(os.Getenv("GOOGLE_CLOUD_UNIVERSE_DOMAIN"), googleUniverse)
	switch {
	case os.Getenv("GOOGLE_IMPERSONATE_SERVICE_ACCOUNT") != "":
		return errors.New("GOOGLE_IMPERSONATE_SERVICE_ACCOUNT is set, and impersonation is not supported: unset it, and set gce_token to a token of that account")
	case universe != googleUniverse:
		return errors.New("GOOGLE_CLOUD_UNIVERSE_DOMAIN is not supported: unset it, and set gce_token and gce_url")
	case variableIsTrue("GOOGLE_API_USE_CLIENT_CERTIFICATE"):
		return errors.New("GOOGLE_API_USE_CLIENT_CERTIFICATE is set, and client certificates are not supported: unset it")
	case variableIsTrue("USER_PROJECT_OVERRIDE") && os.Getenv("GOOGLE_BILLING_PROJECT") == "":
		return errors.New("USER_PROJECT_OVERRIDE is supported only with GOOGLE_BILLING_PROJECT: set that too, or neither")
	}
	return nil
}

func variableIsTrue(name string) bool {
	isTrue, _ := strconv.ParseBool(os.Getenv(name))
	return isTrue
}

// quotaClient returns a client whose requests count against the project that the
// environment names, or else the credentials. It returns nil if neither names one.
func quotaClient(ofCredentials string) *http.Client {
	project := cmp.Or(os.Getenv("GOOGLE_CLOUD_QUOTA_PROJECT"), ofCredentials)
	if variableIsTrue("USER_PROJECT_OVERRIDE") {
		project = os.Getenv("GOOGLE_BILLING_PROJECT")
	}
	if project == "" {
		return nil
	}
	return &http.Client{Transport: quotaProject(project)}
}

// quotaProject is a transport that names the project in each request.
type quotaProject string

func (p quotaProject) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("X-Goog-User-Project", string(p))
	return http.DefaultTransport.RoundTrip(req)
}
