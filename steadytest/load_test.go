package steadytest

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The files in testdata were written by the releases that they are named after. Do not record them again.

func TestFileOf186d9e1Replays(t *testing.T) {
	const nic = "/cloudapi/v6/datacenters/ff4ae39f-6bb4-4fb8-9a3d-1e601c115a0b/servers/dd1a8567-d1b6-4dac-a9ba-58c435477cdc" +
		"/nics/490f4dca-f8a5-49c5-af1e-7da7935e9b56"
	const create = "POST " + nic + `/firewallrules?marker=steady-create-0123 {"properties":{"name":"echo reply","protocol":"ICMP","icmpType":0,"icmpCode":0}}`
	hc := replay(t, "testdata/186d9e1.json", newConfig(nil))
	_, location := send(hc, "http://here.invalid", create)
	path, isHere := strings.CutPrefix(location, "http://here.invalid")
	assert.True(t, isHere, location)
	body, _ := send(hc, "http://here.invalid", "GET "+path+"?pretty=false&_=nocache_abc")
	assert.Contains(t, body, `"status":"FAILED"`)

	assert.Contains(t, replayLines("testdata/186d9e1.json", []string{strings.Replace(create, "ICMP", "TCP", 1)}), `+ body.properties.protocol: "TCP"`)
}

func TestFileOfDe018d9Replays(t *testing.T) {
	for _, opts := range [][]Option{nil, {WithAnyOrder()}} {
		hc := replay(t, "testdata/de018d9.json", newConfig(opts))
		// That release kept the number and the URL's password.
		user := `{"key":"` + rand.Text() + `","password":"dummy","otp":1234,"uri":"amqp://app:not-real@broker.test"}`
		body, _ := send(hc, "https://api.example", "POST /users "+user)
		assert.JSONEq(t, user, body)
		for _, line := range []string{"POST /form a=1&token=dummy", "PUT /text one\ntwo", "PUT /binary \xff\x00"} {
			body, _ = send(hc, "https://api.example", line)
			assert.Equal(t, strings.SplitN(line, " ", 3)[2], body)
		}
		files := map[string]string{"name": "web"}
		assert.Equal(t, files, upload(t, hc, "fixed", files))
	}
}

func TestRetryThatRepeatedItsCacheBusterReplays(t *testing.T) {
	const recorded = "GET /a?_=nocache_aaaaaaaaaaaaaaaa"
	file, text := recordLines(t, []string{recorded, recorded})
	assert.Contains(t, text, "nocache___RANDOM_1__")
	assert.Empty(t, replayLines(file, []string{"GET /a?_=nocache_bbbbbbbbbbbbbbbb", "GET /a?_=nocache_cccccccccccccccc"}))
}
