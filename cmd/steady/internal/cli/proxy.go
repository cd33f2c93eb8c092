package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady/sim"
)

type proxyFlags struct {
	conditionFlags
	listen string
	quiet  bool
}

func (a *app) proxyCommand() *cobra.Command {
	var f proxyFlags
	_, faultKeys, _ := strings.Cut(faultHelp(), "\n\n")
	cmd := &cobra.Command{
		Use: "proxy URL", Short: "Put caches, lag and faults in front of any API", Args: cobra.ExactArgs(1),
		Long: `Serve the API at URL on loopback, behind the chosen faults, until interrupted.

It prints the base URL to give to the client under test, and then a line for
each request, without its headers, query or body. Writes reach the real API, so
use a test account. With --lag, the proxy also reads what a write will change.

Kinds of fault:
  ` + strings.Replace(strings.Join(texts(proxyFaultKinds()), ", "), " html-after", "\n  html-after", 1) + "\n\n" + faultKeys,
		Example: `  steady proxy https://api.example.com/v1 --fault 'drop-after,route=POST,times=1'
  steady proxy http://127.0.0.1:6385 --cache-ttl 30s --fault random,rate=0.1`,
		RunE: a.run(func(ctx context.Context, args []string) error { return a.serveProxy(ctx, args[0], &f) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8081", "loopback `address` to listen on; port 0 picks a free one")
	flags.Uint64Var(&f.options.Seed, "seed", 0, "seed for random faults")
	flags.StringArrayVar(&f.options.CacheBusters, "cache-buster", nil, "a query `parameter` that must not take a read past --lag; repeatable")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print no line for each request")
	f.register(cmd)
	complete(cmd, "fault", proxyFaultKinds())
	return cmd
}

func proxyFaultKinds() []sim.FaultKind {
	return slices.DeleteFunc(faultKinds(), func(k sim.FaultKind) bool {
		return k != sim.Random && !slices.Contains(sim.ProxyFaults(), k)
	})
}

func (a *app) serveProxy(ctx context.Context, rawURL string, f *proxyFlags) error {
	api, err := parseProxiedURL(rawURL)
	if err != nil {
		return err
	}
	options, faults, err := f.resolve()
	if err != nil {
		return err
	}
	for _, fault := range faults {
		if !slices.Contains(proxyFaultKinds(), fault.Kind) {
			return invalidf("--fault %s needs a simulated API: want one of %s", fault.Kind, strings.Join(texts(proxyFaultKinds()), ", "))
		}
	}
	listener, err := listenOnLoopback(f.listen)
	if err != nil {
		return err
	}
	origin := "http://" + listener.Addr().String()
	if !f.quiet {
		options.OnRequest = a.logProxied
	}
	transport := newProxyTransport(api)
	defer transport.CloseIdleConnections()
	proxy := sim.Wrap(a.forwarder(api, origin, transport), options)
	proxy.Inject(faults...)

	server := &http.Server{Handler: refuseOtherHosts(proxy), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	defer func() { _ = server.Close() }()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()

	if err := a.announceProxy(origin+api.EscapedPath(), api); err != nil {
		return err
	}
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

// parseProxiedURL never quotes the URL in an error, since it may hold a credential.
func parseProxiedURL(raw string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	switch {
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "":
		return nil, invalidf("want the API's base URL, such as https://api.example.com/v1")
	case u.User != nil, u.RawQuery != "", u.Fragment != "":
		return nil, invalidf("the URL must have no user, query or fragment: the client sends its own credentials")
	}
	return u, nil
}

// listenOnLoopback refuses any other address, because clients send their credentials to it unencrypted.
func listenOnLoopback(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if host == "localhost" {
		host = "127.0.0.1"
	}
	ip, _ := netip.ParseAddr(host) // An invalid address is not loopback.
	if err != nil || !ip.IsLoopback() {
		return nil, invalidf("--listen must be a loopback address and a port, such as 127.0.0.1:8081")
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, nil
}

// newProxyTransport uses HTTPS_PROXY, which sees only a tunnel, and not HTTP_PROXY, which would see credentials.
func newProxyTransport(api *url.URL) *http.Transport {
	t := &http.Transport{
		DialContext:       (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute, TLSHandshakeTimeout: 10 * time.Second,
	}
	if api.Scheme == "https" {
		t.Proxy = http.ProxyFromEnvironment
	}
	return t
}

// forwarder sends every request to the API's origin, and follows no redirect.
func (a *app) forwarder(api *url.URL, ownOrigin string, transport http.RoundTripper) http.Handler {
	apiOrigin := api.Scheme + "://" + api.Host
	return &httputil.ReverseProxy{
		Transport: transport,
		ErrorLog:  log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host = api.Scheme, api.Host, ""
			r.Out.URL.RawQuery = r.In.URL.RawQuery
			// The transport then unpacks replies itself, so that a new object's id can be read.
			r.Out.Header.Del("Accept-Encoding")
		},
		// Links in headers lead back here, so that the client does not slip past the faults.
		ModifyResponse: func(resp *http.Response) error {
			for i, location := range resp.Header["Location"] {
				if path, isOwn := strings.CutPrefix(location, apiOrigin+"/"); isOwn {
					resp.Header["Location"][i] = ownOrigin + "/" + path
				}
			}
			for i, link := range resp.Header["Link"] {
				resp.Header["Link"][i] = strings.ReplaceAll(link, "<"+apiOrigin+"/", "<"+ownOrigin+"/")
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				a.Stderr.Linef("%s did not answer: %v", api.Host, err)
			}
			http.Error(w, "steady proxy: the API did not answer", http.StatusBadGateway)
		},
	}
}

// refuseOtherHosts turns away a client that takes this for its HTTP_PROXY. Its
// credentials for other hosts would otherwise go to the API.
func refuseOtherHosts(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host != "" || r.Method == http.MethodConnect {
			http.Error(w, "steady proxy serves one API: use its address as the base URL, and not as HTTP_PROXY", http.StatusBadRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (a *app) announceProxy(baseURL string, api *url.URL) error {
	a.Stderr.Linef("Serving %s. Ctrl-C stops it.", api)
	if a.json {
		return a.Stdout.JSON(map[string]string{"url": baseURL, "api": api.String()})
	}
	a.Stdout.Lines(baseURL)
	return a.Stdout.Err()
}

func (a *app) logProxied(r sim.Request) {
	result := "no reply"
	if r.Status != 0 {
		result = fmt.Sprint(r.Status)
	}
	if cause := cmp.Or(string(r.Fault), when(r.Cached, "cached")); cause != "" {
		result += " (" + cause + when(r.Applied, ", applied") + ")"
	}
	a.Stderr.Linef("%s %s %s", r.Method, r.Path, result)
}
