package conformance

import (
	_ "crypto/sha256"
	"math/rand/v2"
	"strings"
)

// The vocabulary is small and its words are prefixes of each other, so that near misses are common.
var (
	hosts = []string{
		"reg.test", "reg.test:5000", "reg.test:443", "a.reg.test", "b.a.reg.test", "a.reg.test:5000", "areg.test",
		"reg.test.reg.test", "reg.testing", "docker.io", "localhost", "localhost:5000", "10.0.0.1:5000",
	}
	words = []string{"foo", "foobar", "bar", "library", "v1", "v2"}
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func randomPath(r *rand.Rand, least, most int) string {
	var path strings.Builder
	for range least + r.IntN(most-least+1) {
		path.WriteString("/" + pick(r, words...))
	}
	return path.String()
}
