package mirror

import (
	_ "crypto/sha256"
	"slices"
	"strings"
	"testing"

	"github.com/distribution/reference"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var digest = "@sha256:" + strings.Repeat("a", 64)

func digests(source string, mirrors ...string) Rule {
	return Rule{Source: source, Mirrors: mirrors, Digests: true}
}

func tags(source string, mirrors ...string) Rule {
	return Rule{Source: source, Mirrors: mirrors, Tags: true}
}

func never(rule Rule) Rule {
	rule.NeverContactSource = true
	return rule
}

func TestRoute(t *testing.T) {
	byDigest, byTag := "a.io/team/app"+digest, "a.io/team/app:v1"
	for name, c := range map[string]struct {
		rules      []Rule
		ref, want  string
		digestOnly bool
	}{
		"no rule":                     {nil, byTag, "a.io/team/app", false},
		"mirrors, then the source":    {[]Rule{digests("a.io/team", "n.io/x", "m.io")}, byDigest, "n.io/x/app m.io/app a.io/team/app", false},
		"a prefix ends at a boundary": {[]Rule{digests("a.io/tea", "m.io")}, byDigest, "a.io/team/app", false},
		"only the longest source":     {[]Rule{digests("a.io", "m.io"), digests("a.io/team/app", "n.io/b")}, byDigest, "n.io/b a.io/team/app", false},
		"a tag rule hides a broader digest rule": {
			[]Rule{digests("a.io", "m.io"), tags("a.io/team", "n.io")}, byDigest, "a.io/team/app", false},
		"a tag under a digest rule": {[]Rule{digests("a.io", "m.io")}, byTag, "a.io/team/app", true},
		"a wildcard at any depth":   {[]Rule{tags("*.io", "m.test/all")}, "x.y.io/app:v1", "m.test/all/app x.y.io/app", false},
		"never the source":          {[]Rule{never(digests("a.io", "m.io"))}, byDigest, "m.io/team/app", false},
		"never, for tags too":       {[]Rule{never(digests("a.io", "m.io"))}, byTag, "", true},
		"one never blocks the merged entry": {
			[]Rule{never(digests("a.io", "m.io")), tags("a.io", "n.io", "a.io")}, byTag, "n.io/team/app", false},
		"never without a mirror is ignored": {[]Rule{never(digests("a.io", "a.io")), never(tags("a.io"))}, byTag, "a.io/team/app", false},
		"the source among the mirrors":      {[]Rule{tags("a.io", "a.io", "m.io")}, byTag, "a.io/team/app m.io/team/app", false},
		"lists merge in order": {
			[]Rule{tags("a.io/team", "y.io", "x.io"), tags("a.io/team", "z.io", "y.io")}, byTag, "z.io/app y.io/app x.io/app a.io/team/app", false},
		"conflicting lists lose no mirror": {
			[]Rule{tags("a.io/team", "y.io", "x.io"), tags("a.io/team", "x.io", "y.io")}, byTag, "x.io/app y.io/app a.io/team/app", false},
	} {
		t.Run(name, func(t *testing.T) {
			ref, err := reference.ParseNamed(c.ref)
			require.NoError(t, err)
			route, err := NewTable(c.rules).Route(ref)
			require.NoError(t, err)
			var got []string
			for _, endpoint := range route.Endpoints {
				got = append(got, endpoint.Name())
				assert.Equal(t, strings.TrimPrefix(c.ref, ref.Name()), strings.TrimPrefix(endpoint.String(), endpoint.Name()))
			}
			assert.Equal(t, c.want, strings.Join(got, " "))
			assert.Equal(t, c.digestOnly, route.DigestOnly)
		})
	}
}

func TestScopes(t *testing.T) {
	scopes := Scopes{"a.io", "b.io:5000/team", "*.corp"}
	for name, want := range map[string]bool{
		"a.io": true, "a.io/app:v1": true, "a.io:5000/app": false, "a.io.test/app": false,
		"b.io:5000/team/app": true, "b.io:5000/team:v1": true, "b.io:5000/team" + digest: true, "b.io:5000/teams": false, "b.io:5000": false,
		"x.y.corp:5000/app": true, "corp/app": false, "a.test/x.corp": false,
	} {
		assert.Equal(t, want, scopes.Cover(name), name)
	}
}

func TestValidateScope(t *testing.T) {
	for _, scope := range []string{"a.io", "localhost:5000/a/b", "*.corp", "[fd00::1]:5000", "docker.io"} {
		assert.NoError(t, ValidateScope(scope))
	}
	for _, scope := range []string{"", "https://a.io", "a.io/", "a.io/app:v1", "*.corp/app", "*", "team/app", "a.io/UPPER"} {
		assert.Error(t, ValidateScope(scope), scope)
	}
}

func FuzzRoute(f *testing.F) {
	f.Add("a.io", "m.io/x,n.io", "n.io,m.io/x", "a.io/app:v1", false)
	f.Add("*.io", "m.io,m.io", "", "a.io:5000/app"+digest, true)
	f.Add("*.", ",", "*.", "localhost/app:v1", true)
	f.Fuzz(func(t *testing.T, source, first, second, image string, blocked bool) {
		ref, err := reference.ParseDockerRef(image)
		if err != nil {
			return
		}
		rules := []Rule{
			{Source: source, Mirrors: strings.Split(first, ","), Digests: true, Tags: true, NeverContactSource: blocked},
			{Source: source, Mirrors: strings.Split(second, ","), Digests: true},
		}
		route, err := NewTable(rules).Route(ref)
		slices.Reverse(rules)
		reversed, reversedErr := NewTable(rules).Route(ref)
		require.Equal(t, err, reversedErr)
		require.Equal(t, route, reversed, "the order of the rules must not matter")
		if err == nil && !blocked {
			require.True(t, slices.ContainsFunc(route.Endpoints, func(e reference.Named) bool { return e.String() == ref.String() }))
		}
	})
}
