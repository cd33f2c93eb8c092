package servers

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
)

// RabbitMQ is one node with the management plugin.
type RabbitMQ struct {
	// URL is that of the management API.
	URL            string
	User, Password string
}

// StartRabbitMQ needs the programs rabbitmq-server and epmd.
func StartRabbitMQ(t *testing.T) RabbitMQ {
	t.Helper()
	program, nameServer := find(t, "rabbitmq-server"), find(t, "epmd")
	dir := t.TempDir()
	ports := freePorts(t, 3)
	apiPort, nameServerPort, nodePort := ports[0], ports[1], ports[2]
	config := fmt.Sprintf("listeners.tcp = none\nmanagement.tcp.ip = 127.0.0.1\nmanagement.tcp.port = %d\ndistribution.listener.interface = 127.0.0.1\n", apiPort)
	env := []string{
		"HOME=" + dir,
		"ERL_EPMD_ADDRESS=127.0.0.1",
		fmt.Sprint("ERL_EPMD_PORT=", nameServerPort),
		fmt.Sprint("RABBITMQ_DIST_PORT=", nodePort),
		"RABBITMQ_NODENAME=bench@localhost",
		"RABBITMQ_CONFIG_FILE=" + writeFile(t, dir, "rabbitmq.conf", config),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + writeFile(t, dir, "plugins", "[rabbitmq_management].\n"),
		"RABBITMQ_MNESIA_BASE=" + filepath.Join(dir, "data"),
		"RABBITMQ_LOG_BASE=" + filepath.Join(dir, "logs"),
		// One scheduler that does not spin leaves the CPU to the tests.
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+S 1:1 +sbwt none -kernel inet_dist_use_interface {127,0,0,1}",
	}
	spawn(t, env, nameServer) // The server would start one that outlives it.
	spawn(t, env, program)

	node := RabbitMQ{URL: fmt.Sprint("http://127.0.0.1:", apiPort), User: "guest", Password: "guest"}
	login := base64.StdEncoding.EncodeToString([]byte(node.User + ":" + node.Password))
	await(t, node.URL+"/api/overview", http.Header{"Authorization": {"Basic " + login}})
	return node
}
