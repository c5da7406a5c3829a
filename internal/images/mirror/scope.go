package mirror

import (
	"fmt"
	"slices"
	"strings"

	"github.com/distribution/reference"
)

// Scopes is a list of allowed, blocked or insecure registries: host[:port][/path] or *.domain.
type Scopes []string

// Cover reports whether a scope holds the name: a host, a repository or a whole reference.
// Unlike a mirror's source, a host does not cover the same host on another port.
func (s Scopes) Cover(name string) bool {
	return slices.ContainsFunc(s, func(scope string) bool {
		if strings.HasPrefix(scope, "*.") {
			address, _, _ := strings.Cut(name, "/")
			host, _, _ := strings.Cut(address, ":")
			return strings.HasSuffix(host, scope[1:])
		}
		rest, ok := strings.CutPrefix(name, scope)
		return ok && (rest == "" || rest[0] == '/' || (strings.Contains(scope, "/") && (rest[0] == ':' || rest[0] == '@')))
	})
}

// ValidateScope checks a mirror's source or an entry of Scopes.
func ValidateScope(scope string) error {
	if domain, wild := strings.CutPrefix(scope, "*."); wild {
		if strings.ContainsAny(domain, "/:") || ValidateLocation("host."+domain) != nil {
			return fmt.Errorf("%q is not of the form *.domain", scope)
		}
		return nil
	}
	return ValidateLocation(scope)
}

// ValidateLocation checks that images can be named below host[:port][/path].
func ValidateLocation(location string) error {
	if _, err := reference.ParseNamed(location + "/some/image"); err != nil {
		return fmt.Errorf("%q is not of the form host[:port][/path], with no scheme, tag or trailing slash", location)
	}
	return nil
}
