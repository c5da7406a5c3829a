package probe

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/subgate/subgate/internal/facts"
)

func TestRuntimesMessages(t *testing.T) {
	const containerd = `failed to pull and unpack image "r.test/a:1": failed to resolve reference "r.test/a:1": `
	const crio = "initializing source docker://r.test/a:1: "
	for message, want := range map[string]facts.ImageStatus{
		containerd + "r.test/a:1: not found": facts.ImageMissing,
		containerd + "pull access denied, repository does not exist or may require authorization: authorization failed: no basic auth credentials":                            facts.ImageUnauthorized,
		containerd + "pulling from host r.test failed with status code [manifests 1]: 503 Service Unavailable":                                                                facts.ImageUnreachable,
		`failed to copy: httpReadSeeker: failed open: content at https://r.test/v2/a/manifests/sha256:5de3 not found: not found`:                                              facts.ImagePlatformMissing,
		`failed to pull and unpack image "r.test/a:1": no match for platform in manifest: not found`:                                                                          facts.ImagePlatformMissing,
		`failed to pull and unpack image "r.test/a:1": failed to copy: could not fetch content descriptor sha256:0 from remote: not found`:                                    facts.ImageUnreachable,
		crio + "reading manifest 1 in r.test/a: manifest unknown":                                                                                                             facts.ImageMissing,
		crio + "(Mirrors also failed: [m.test/a:1: reading manifest 1 in m.test/a: manifest unknown]): r.test/a:1: pinging container registry r.test: dial tcp: no such host": facts.ImageUnreachable,
		crio + "(Mirrors also failed: [m.test/a:1: reading manifest 1 in m.test/a: unauthorized: no access]): r.test/a:1: reading manifest 1 in r.test/a: manifest unknown":   facts.ImageUnauthorized,
		"no space left on device": facts.ImageUnreachable,
	} {
		assert.Equal(t, want, failureOf(message), message)
	}
}
