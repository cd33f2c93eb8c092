package servers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

// Consul is a cluster of three servers, with ACLs on and a default policy of deny.
type Consul struct {
	// Leader and Follower are URLs of the HTTP API. A follower passes a request on to the leader, unless it allows stale data.
	Leader, Follower string
	// Token may do everything.
	Token string
}

// StartConsul needs the program consul.
func StartConsul(t *testing.T) Consul {
	t.Helper()
	const size = 3
	program := find(t, "consul")
	dir := t.TempDir()
	ports := freePorts(t, 3*size)
	apiPorts, gossipPorts, raftPorts := ports[:size], ports[size:2*size], ports[2*size:]
	var peers []string
	for _, port := range gossipPorts {
		peers = append(peers, fmt.Sprint("127.0.0.1:", port))
	}

	cluster := Consul{Token: uuid.NewString()}
	for i := range size {
		name := fmt.Sprint("server-", i)
		config, err := json.Marshal(map[string]any{
			"node_name": name, "data_dir": filepath.Join(dir, name), "log_level": "warn",
			"server": true, "bootstrap_expect": size, "retry_join": peers, "retry_interval": "1s",
			"bind_addr": "127.0.0.1", "client_addr": "127.0.0.1", "disable_update_check": true,
			"ports": map[string]int{"http": apiPorts[i], "serf_lan": gossipPorts[i], "server": raftPorts[i], "serf_wan": -1, "dns": -1, "grpc": -1},
			"acl": map[string]any{
				"enabled": true, "default_policy": "deny",
				"tokens": map[string]string{"master": cluster.Token, "agent": cluster.Token},
			},
		})
		require.NoError(t, err)
		spawn(t, nil, program, "agent", "-config-file", writeFile(t, dir, name+".json", string(config)))
	}

	for i, port := range apiPorts {
		url := fmt.Sprint("http://127.0.0.1:", port)
		await(t, url+"/v1/acl/policies", http.Header{"X-Consul-Token": {cluster.Token}})
		if strings.HasSuffix(leaderOf(t, url), fmt.Sprint(":", raftPorts[i])) {
			cluster.Leader = url
		} else {
			cluster.Follower = url
		}
	}
	require.NotEmpty(t, cluster.Leader, "no server calls itself the leader")
	return cluster
}

// leaderOf returns the address at which a server reaches its leader.
func leaderOf(t *testing.T, url string) string {
	t.Helper()
	resp, err := http.Get(url + "/v1/status/leader")
	require.NoError(t, err)
	defer func() { _ = resp.Body.Close() }()
	var address string
	require.NoError(t, json.NewDecoder(resp.Body).Decode(&address))
	return address
}
