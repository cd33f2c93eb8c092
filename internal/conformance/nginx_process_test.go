package conformance

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// nginx counts in whole seconds, so an entry that is valid for 1s lives for up to 2s.
const nginxStaleness = 2 * time.Second

// It runs as one process in the foreground, and keeps all its files in DIR.
const nginxConfig = `
daemon off;
master_process off;
pid DIR/nginx.pid;
error_log DIR/error.log;
events { worker_connections 1024; }
http {
	access_log off;
	client_body_temp_path DIR/body;
	proxy_temp_path DIR/proxy;
	fastcgi_temp_path DIR/fastcgi;
	uwsgi_temp_path DIR/uwsgi;
	scgi_temp_path DIR/scgi;
	proxy_cache_path DIR/cache keys_zone=api:4m;
	server {
		listen LISTEN;
		location / {
			proxy_pass BACKEND;
			proxy_http_version 1.1;
			proxy_set_header Host $host;
			proxy_cache api;
			proxy_cache_key $host|KEY;
			proxy_cache_valid 200 404 1s;
			add_header X-Cache $upstream_cache_status always;
		}
	}
}
`

// nginx is a caching proxy on loopback, which the test has started.
type nginx struct {
	program, dir, address string
	process               *exec.Cmd
}

func startNginx(t *testing.T, backend, cacheKey string, http2 bool) *nginx {
	program, err := exec.LookPath("nginx")
	if err != nil {
		// Debian puts it where only root's PATH looks.
		program, err = exec.LookPath("/usr/sbin/nginx")
	}
	require.NoError(t, err, "-nginx needs nginx: apt-get install nginx")

	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	n := &nginx{program: program, dir: t.TempDir(), address: free.Addr().String()}
	require.NoError(t, free.Close())
	listen := n.address
	if http2 {
		listen += " http2"
	}
	config := strings.NewReplacer("DIR", n.dir, "LISTEN", listen, "BACKEND", backend, "KEY", cacheKey).Replace(nginxConfig)
	require.NoError(t, os.WriteFile(filepath.Join(n.dir, "nginx.conf"), []byte(config), 0o600))
	t.Cleanup(n.kill)
	require.NoError(t, n.start())
	return n
}

// start returns once nginx has written its pid file, which it does after it has begun to listen.
func (n *nginx) start() error {
	pidFile, errorLog := filepath.Join(n.dir, "nginx.pid"), filepath.Join(n.dir, "error.log")
	_ = os.Remove(pidFile) // There is none at the first start.
	n.process = exec.Command(n.program, "-p", n.dir, "-c", "nginx.conf", "-e", errorLog)
	if err := n.process.Start(); err != nil {
		return err
	}
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(pidFile); err == nil {
			return nil
		}
	}
	log, _ := os.ReadFile(errorLog)
	return fmt.Errorf("nginx did not start: %s", log)
}

// kill stops nginx as a crash would, with requests under way.
func (n *nginx) kill() {
	if n.process != nil && n.process.Process != nil {
		_ = n.process.Process.Kill()
		_ = n.process.Wait() // It reports the kill.
	}
	n.process = nil
}

// transport connects to this nginx, whatever a URL's host.
func (n *nginx) transport(http2 bool) *http.Transport {
	var protocols http.Protocols
	protocols.SetHTTP1(!http2)
	protocols.SetUnencryptedHTTP2(http2)
	return &http.Transport{Protocols: &protocols, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, n.address)
	}}
}
