package steadytest

import (
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	madeUp = "made-up-Value-123"
	dummy  = "dummy-Value-9"
)

// inMemory answers requests with a handler.
type inMemory http.HandlerFunc

func (h inMemory) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(w, req)
	return w.Result(), nil
}

func replyWith(body string) inMemory {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

// tryRecording records the requests. text is empty if no file was written.
func tryRecording(t *testing.T, server inMemory, lines []string, opts ...Option) (file, text, report string) {
	file = filepath.Join(t.TempDir(), "fixture.json")
	var ft fakeT
	hc := record(&ft, file, server, newConfig(opts))
	for _, line := range lines {
		send(hc, "https://api.example", line)
	}
	report = ft.end()
	raw, _ := os.ReadFile(file)
	return file, string(raw), report
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func inGzip(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func quoted(text string) string { return `"` + escapeJSON(text) + `"` }

// randomLooking is the digest of a known text, so it is nobody's secret.
func randomLooking(seed any, length int) string {
	sum := sha512.Sum512(fmt.Append(nil, "not a secret ", seed))
	return new(big.Int).SetBytes(sum[:]).Text(62)[1 : length+1]
}

// keyOfZeros is a valid key, and plainly not a real one.
var keyOfZeros = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func TestFixtureScrubsByNameAndShape(t *testing.T) {
	for name, body := range map[string]string{
		"Consul token":        `{"AccessorID":"a","SecretID":"§"}`,
		"header in a field":   `{"authorization_header":"Bearer §"}`,
		"password hash":       `{"password_hash":"§"}`,
		"list of keys":        `{"api_keys":["§"]}`,
		"dotted name":         `{"settings":{"db.pass":"§"}}`,
		"name and value":      `{"env":[{"name":"DB_PASSWORD","value":"§"}]}`,
		"Kubernetes secret":   `{"kind":"Secret","stringData":{"a":"§"}}`,
		"Metal BGP":           `{"bgp_config":{"md5":"§"}}`,
		"Metal neighbor":      `{"md5_password":"§"}`,
		"IONOS volume":        `{"properties":{"imagePassword":"§","userData":"§"}}`,
		"GCE router":          `{"md5AuthenticationKeys":[{"name":"k","key":"§"}]}`,
		"GCE metadata":        `{"metadata":{"items":[{"key":"anything","value":"run §"}]}}`,
		"GCE disk":            `{"diskEncryptionKey":{"rawKey":"§","rsaEncryptedKey":"§"}}`,
		"F5 clear":            `{"clear_secret_info":{"url":"string:///§"}}`,
		"F5 blindfold":        `{"blindfold_secret_info":{"location":"string:///§"}}`,
		"Ironic config drive": `{"configdrive":"§"}`,
		"Ironic SNMP":         `{"driver_info":{"snmp_community":"§"}}`,
		"Ironic patch":        `[{"op":"add","path":"/driver_info/ipmi_password","value":"§"}]`,
		"Keystone token":      `{"auth":{"identity":{"token":{"id":"§"}}}}`,
		"PEM":                 `{"pem":"a\n-----BEGIN EC PRIVATE KEY-----\n§\n-----END EC PRIVATE KEY-----\n"}`,
		"PEM as the body":     "-----BEGIN PRIVATE KEY-----\n§\n-----END PRIVATE KEY-----\n",
		"PEM cut short":       `{"log":"-----BEGIN OPENSSH PRIVATE KEY-----\n§"}`,
		"JWT":                 `{"note":"use eyJhbGciOiJub25lIn0.e30.§ here"}`,
		"URL password":        `{"uri":"amqp://app:§@broker.test"}`,
		"URL password with @": `{"uri":"redis://:a@§@cache.test"}`,
		"URL password with /": `{"uri":"https://app:a/§@db.test/x"}`,
		"URL signature":       `{"url":"https://files.test/a?X-Amz-Signature=§&b=1"}`,
		"URL with sig":        `{"url":"https://files.test/a?sv=1&sig=§"}`,
		"URL in a URL":        `{"url":"https://a.test/?next=https%3A%2F%2Fu%3A§%40b.test"}`,
		"MySQL":               `{"dsn":"app:§@tcp(db:3306)/x"}`,
		"connection string":   `{"dsn":"Server=db;Password=a;§;User=u"}`,
		"shell":               `{"script":"#!/bin/sh\nexport API_TOKEN='a §'\nrun"}`,
		"script with tags":    "echo '<b></b>'\nPASSWORD='a<b>§'\n",
		"flag":                `{"command":"login --password § --now"}`,
		"curl":                `{"command":"curl -u me:§ https://a.test"}`,
		"bearer":              `{"message":"refused Bearer §"}`,
		"YAML":                "user: me\npassword: two §\nport: 1\n",
		"YAML block":          "a:\n  secret: |\n    one\n    §\n  port: 1\n",
		"XML":                 `<?xml version="1.0" encoding="ISO-8859-1"?><K><SecretAccessKey>§</SecretAccessKey></K>`,
		"XML CDATA":           `<a:password><![CDATA[§]]></a:password>`,
		"XML attribute":       `<login user="me" password='§'/>`,
		"XML pair":            `<p><Name>password</Name><Value>§</Value></p>`,
		"XML setting":         `<add key="ApiKey" value="§"/>`,
		"XML with entities":   `<url>https://a.test/?a=&#34;&amp;sig=§&amp;b=2</url>`,
		"broken XML":          `a < b <Password>§</Password> <`,
		"XML in JSON":         `{"config":"<Password>§</Password>"}`,
		"JSON in XML":         `<c>{&quot;password&quot;:&quot;§&quot;}</c>`,
		"JSON in a string":    `{"body":"{\"z\": 1, \"credentials\": {\"a\": \"§\"}}"}`,
		"JSON in it twice":    `{"a":` + quoted(`{"b":`+quoted(`{"token":"§"}`)+`}`) + `}`,
		"JSON lines":          "{\"a\":1}\n{\"token\":\"§\"}\n",
	} {
		t.Run(name, func(t *testing.T) {
			recorded, replayed := strings.ReplaceAll(body, "§", madeUp), strings.ReplaceAll(body, "§", dummy)
			_, text, report := tryRecording(t, replyWith(recorded), []string{"GET /x"})
			require.Empty(t, report)
			assert.NotContains(t, text, madeUp)

			file, text, report := tryRecording(t, echo, []string{"PUT /x " + recorded})
			require.Empty(t, report)
			assert.NotContains(t, text, madeUp)
			got, _ := send(replay(t, file, newConfig(nil)), "http://here.invalid", "PUT /x "+replayed)
			if json.Valid([]byte(replayed)) {
				assert.JSONEq(t, replayed, got)
			} else {
				assert.Equal(t, replayed, got)
			}
		})
	}
}

func TestFixtureScrubsKnownFormats(t *testing.T) {
	der, err := x509.MarshalPKCS8PrivateKey(keyOfZeros)
	require.NoError(t, err)
	for _, value := range []string{
		"ghp_" + strings.Repeat("x", 36), "sk_test_" + strings.Repeat("x", 24), "xoxb-0-" + strings.Repeat("x", 20),
		"AIza" + strings.Repeat("x", 35), "dop_v1_" + strings.Repeat("0", 64), "$6$salt$" + strings.Repeat("x", 40),
		inBase64(string(der)),
	} {
		_, text, report := tryRecording(t, replyWith(`{"note":"it is (`+value+`)."}`), []string{"GET /x"})
		require.Empty(t, report)
		assert.Regexp(t, `it is \(__SECRET(_1)?__\)\.`, text)
	}
}

func TestFixtureScrubsBasicLogins(t *testing.T) {
	one, two := inBase64("me:"+madeUp), inBase64("you:"+dummy)
	_, text, report := tryRecording(t, replyWith(`{"auths":{"registry.test":{"auth":"`+one+`"}},"note":"sent Basic `+two+`"}`), []string{"GET /x"})
	require.Empty(t, report)
	assert.NotContains(t, text, one)
	assert.NotContains(t, text, two)
}

func TestFixtureScrubsEverySpellingOfAKnownSecret(t *testing.T) {
	const secret = `made up/"secret"?>>`
	wrapped := pem.EncodeToMemory(&pem.Block{Type: "X", Bytes: []byte(strings.Repeat("a", 40) + secret)})
	for _, spelled := range []string{
		url.QueryEscape(secret), url.PathEscape(secret), escapeJSON(secret), hex.EncodeToString([]byte(secret)),
		inBase64(secret), inBase64("a" + secret + "b"), inBase64("\xff\x00" + secret), inBase64(inBase64(secret)),
		base64.RawURLEncoding.EncodeToString([]byte(secret)), inBase64(inGzip(secret)),
		strings.Join(strings.Split(string(wrapped), "\n")[1:3], "\n"),
	} {
		// The secret is named only by a later request.
		lines := []string{"GET /x", `PUT /login {"password":` + quoted(secret) + `}`}
		file, _, report := tryRecording(t, replyWith(`{"note":`+quoted("see "+spelled+" there")+`}`), lines)
		require.Empty(t, report, spelled)
		content, err := load(file)
		require.NoError(t, err)
		assert.Regexp(t, `^map\[note:see .{0,3}__SECRET_\d__.{0,3} there\]$`, fmt.Sprint(content.Exchanges[0].Response.JSON), spelled)
	}
}

func TestFixtureReplaysBase64ThatTheClientCanDecode(t *testing.T) {
	reply := fmt.Sprintf(`{"Value":%q,"Own":%q,"rawKey":%q}`,
		inBase64(`{"port":5432,"password":"`+madeUp+`"}`), inBase64("a=1\ntoken=only-the-server-knows"), inBase64("\xff\xfe\x00\x01"))
	file, text, report := tryRecording(t, replyWith(reply), []string{`PUT /kv {"password":"` + madeUp + `"}`})
	require.Empty(t, report)
	assert.NotRegexp(t, madeUp+"|only-the", text)

	body, _ := send(replay(t, file, newConfig(nil)), "http://here.invalid", `PUT /kv {"password":"a \"b\""}`)
	var got struct{ Value, Own, RawKey []byte }
	require.NoError(t, json.Unmarshal([]byte(body), &got))
	assert.JSONEq(t, `{"port":5432,"password":"a \"b\""}`, string(got.Value))
	assert.Equal(t, "a=1\ntoken=__SECRET__", string(got.Own))
	assert.Equal(t, "__SECRET__", string(got.RawKey))
}

func TestFixtureScrubsNumbers(t *testing.T) {
	line := func(n string) string {
		return `PUT /x {"password":` + n + `,"pin":` + n + `,"tokens":12,"body":"{\"otp\":` + n + `}"}`
	}
	file, text, report := tryRecording(t, echo, []string{line("48151")}, WithSecretFields("pin"))
	require.Empty(t, report)
	assert.NotContains(t, text, "48151")
	assert.Contains(t, text, `"tokens": 12`)
	assert.Empty(t, replayLines(file, []string{line("1111")}, WithSecretFields("pin")))
}

func TestFixtureScrubsWhatAHeaderIssuedAndItsSource(t *testing.T) {
	server := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Subject-Token", "issued-token-1")
		w.Header().Set("Set-Cookie", "sid=issued-cookie-1")
		_, _ = io.WriteString(w, "issued-token-1 issued-cookie-1")
	}
	_, text, report := tryRecording(t, server, []string{"GET /x"}, WithSource("https://me:"+madeUp+"@api.example"))
	require.Empty(t, report)
	assert.NotContains(t, text, "issued")
	assert.Contains(t, text, `"recorded_from": "https://me:__SECRET__@api.example"`)
}

func TestFixtureRefusesWhatLooksLikeASecret(t *testing.T) {
	value, inHex := randomLooking(1, 40), strings.Repeat("00ff", 10)
	for _, c := range []struct {
		body, secret, advice string
		scrub, allow         Option
	}{
		{`{"a":[{"blob":"§"}]}`, value, `in a.blob. Scrub it with WithSecretFields("blob"), or allow it with WithPublicFields("blob")`,
			WithSecretFields("blob"), WithPublicFields("blob")},
		{`{"key":"§"}`, inHex, `WithSecretFields("key")`, WithSecretFields("key"), WithPublicFields("key")},
		{`{"name":"seed","value":"§"}`, value, `WithSecretFields("seed")`, WithSecretFields("seed"), WithPublicFields("seed")},
		{`<a><Blob>§</Blob></a>`, value, `WithSecretFields("Blob")`, WithSecretFields("Blob"), WithPublicFields("Blob")},
		{`{"a":"{\"b\":\"§\"}"}`, value, `in a.b.`, WithSecretFields("b"), WithPublicFields("b")},
		{`{"hook":"https://a.test/hooks/§"}`, value, `in hook.`, WithSecrets(value), WithPublicFields("hook")},
		{`your code is §.`, value, "WithSecretPattern, or allow it with WithPublicPattern",
			WithSecretPattern(regexp.MustCompile(`code is (\w+)`)), WithPublicPattern(regexp.MustCompile(`code is \w+`))},
		{`{"§":{"blob":"§"}}`, value, `in __SECRET__.blob`, WithSecrets(value), WithPublicPattern(regexp.MustCompile(value))},
	} {
		server, lines := replyWith(strings.ReplaceAll(c.body, "§", c.secret)), []string{"GET /x"}
		_, text, report := tryRecording(t, server, lines)
		assert.Empty(t, text, c.body)
		assert.Contains(t, report, "the reply to GET __ORIGIN__/x has 40 characters")
		assert.Contains(t, report, c.advice)
		assert.NotContains(t, report, c.secret)

		_, text, report = tryRecording(t, server, lines, c.scrub)
		assert.Empty(t, report)
		assert.NotContains(t, text, c.secret)
		_, text, _ = tryRecording(t, server, lines, c.allow)
		assert.Contains(t, text, c.secret)
	}
}

func TestFixtureRefusesWhatItCannotScrub(t *testing.T) {
	for body, want := range map[string]string{
		"\xff" + madeUp:                    "a known secret in binary data",
		inGzip(madeUp):                     "a known secret in binary data",
		"\xff\x00user=me password=other-1": "what looks like a secret in binary data",
		`{"code":48151623}`:                `a number that is a secret elsewhere, in code. Scrub it with WithSecretFields("code")`,
		strings.Repeat("[", 101) + strings.Repeat("]", 101): "more than 100 levels",
	} {
		_, text, report := tryRecording(t, replyWith(body), []string{"GET /x"}, WithSecrets(madeUp, "48151623"))
		assert.Empty(t, text)
		assert.Contains(t, report, want)
		assert.NotRegexp(t, madeUp+"|48151623|other-1", report)
	}
}

func TestFixtureErrorsShowNoSecret(t *testing.T) {
	value := randomLooking(2, 40)
	_, _, report := tryRecording(t, replyWith("{}"), []string{"GET /bot/" + value})
	assert.Contains(t, report, "the request GET __ORIGIN__/bot/__SECRET__ has")

	file, _ := recordLines(t, []string{"PUT /x {}"})
	for _, body := range []string{
		`{"blob":"` + value + `"}`, `{"uri":"amqp://a:` + madeUp + `@b"}`, "<Token>" + madeUp + "</Token>", "\xff" + madeUp, `{"password":48151}`,
	} {
		report := replayLines(file, []string{"PUT /x " + body})
		assert.Contains(t, report, "differs from")
		assert.NotRegexp(t, value+"|"+madeUp+"|48151|"+hex.EncodeToString([]byte(madeUp)), report)
	}
}

func TestFixtureKeepsOrdinaryValues(t *testing.T) {
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(nil, template, template, keyOfZeros.Public(), keyOfZeros)
	require.NoError(t, err)
	sum := sha256.Sum256(nil)
	digest, id := inBase64(string(sum[:])), randomLooking(3, 28)
	for _, pair := range [][2]string{
		{"owner", "3c941a39-6e7e-48a7-81a6-7f42b76d1ee9"}, {"key", "3c941a39-6e7e-48a7-81a6-7f42b76d1ee9"},
		{"commit", hex.EncodeToString(sum[:20])}, {"image", "nginx@sha256:" + hex.EncodeToString(sum[:])},
		{"etag", `W/"` + digest + `"`}, {"labelFingerprint", digest}, {"md5Hash", digest}, {"host", "SHA256:" + digest},
		{"nextPageToken", digest}, {"next", "https://a.test/?page=" + id}, {"url", "https://a.test/?cursor=" + id},
		{"customer", "cus_" + id[:24]}, {"node_id", id}, {"log", `got "audit_ids": ["` + id + `"]`},
		{"key", "ssh-ed25519 " + inBase64("\x00\x00\x00\x0bssh-ed25519\x00\x00\x00\x20"+string(sum[:])) + " me@host"},
		{"chain", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))}, {"ca", inBase64(string(certificate))},
		{"content", inBase64("An ordinary file, with 2 ordinary lines.\nThe End")},
		{"type", "CreateIPv6VpcEndpointServiceV2Configuration"}, {"cipher", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"},
		{"role", "arn:aws:secretsmanager:us-east-1:1:secret:web"}, {"link", "https://a.test:8443/@me?to=a@b.test"},
		{"message", "invalid token: expired"}, {"message", "password: is too short"}, {"message", "--password is required"},
		{"message", "Bearer authentication failed"}, {"script", "login --token $TOKEN\nPASSWORD=${1}"},
		{"ipmi_password", "******"}, {"secret_name", "web"}, {"page", "<p>a &amp; b<br>c</p><input type=password name=password>"},
	} {
		body := `{"` + pair[0] + `":` + quoted(pair[1]) + `}`
		file, _, report := tryRecording(t, replyWith(body), []string{"GET /x"})
		if assert.Empty(t, report, body) {
			content, err := load(file)
			require.NoError(t, err)
			assert.Equal(t, map[string]any{pair[0]: pair[1]}, content.Exchanges[0].Response.JSON)
		}
	}

	_, _, report := tryRecording(t, replyWith(`{"id":"`+id+`","parent":"`+id+`"}`), []string{"GET /vms/" + id})
	assert.Empty(t, report, "an id may appear anywhere")
}

func TestFixtureDoesNotSpreadAnOrdinarySetting(t *testing.T) {
	const body = `{"metadata":{"items":[{"key":"zone","value":"europe-west1"}]},"region":"europe-west1"}`
	_, text, _ := tryRecording(t, replyWith(body), []string{"GET /x"})
	assert.Contains(t, text, `"region": "europe-west1"`)
	assert.Contains(t, text, `"value": "__SECRET__"`)
	_, text, _ = tryRecording(t, replyWith(body), []string{"GET /x"}, WithPublicFields("zone"))
	assert.Contains(t, text, `"value": "europe-west1"`)
}

func TestFixtureKeepsFieldNamesThatAPasswordSpells(t *testing.T) {
	file, _ := recordLines(t, []string{`PUT /x {"password":"password"}`})
	assert.Empty(t, replayLines(file, []string{`PUT /x {"password":"another"}`}))
}

func TestRandomTokensLookRandom(t *testing.T) {
	for length, atLeast := range map[int]int{20: 940, 32: 980, 40: 990} {
		var found, foundInBase64 int
		for seed := range 1000 {
			found += min(1, len(randomPartsOf(randomLooking(seed, length), false)))
			sum := sha512.Sum512(fmt.Append(nil, seed))
			foundInBase64 += min(1, len(randomPartsOf(inBase64(string(sum[:length])), false)))
		}
		t.Logf("Of 1,000 tokens, %d of %d characters are found, and %d of %d bytes in base64.", found, length, foundInBase64, length)
		assert.GreaterOrEqual(t, min(found, foundInBase64), atLeast)
	}
}

// FuzzScrub checks that no reply causes a panic, and that no text around a known secret lets it through.
func FuzzScrub(f *testing.F) {
	for _, seed := range []string{"<a b='", "</a><![CDATA[", `{"a":"{\"b\":`, "token: |", "a=%", "__SECRET_9__\uFDD09\uFDD1", "<a b=''/>"} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		s := newScrubber(newConfig([]Option{WithSecrets(madeUp)}))
		reply := response{payload: newPayload([]byte(before+" "+madeUp+" "+after), nil)}
		s.learnResponse(reply)
		file, _ := s.scrub([]exchange{{Response: reply}})
		assert.NotContains(t, fmt.Sprint(file), madeUp)
	})
}
