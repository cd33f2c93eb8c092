// Package ironic measures steady, a gophercloud script and the openstack command on the Debian 12 lab. Its tests
// log the figures of docs/performance.md. They make 100 nodes, which takes minutes, and find them again on the next run.
// The openstack command needs Debian's python3-ironicclient.
//
//	eval "$(ironic/lab/openstack start)"
//	STEADY_LAB=1 go test -C bench -count=1 -timeout 1h -v ./ironic
package ironic
