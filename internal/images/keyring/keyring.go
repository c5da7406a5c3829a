// Package keyring picks the credentials for an image from pull secrets, by the kubelet's rules.
package keyring

import (
	"net"
	"net/url"
	"path"
	"slices"
	"strings"
)

// Credential is one login of a pull secret.
type Credential struct {
	Username, Password string
	// Secret is the namespace/name that it came from.
	Secret string
}

// String keeps the password out of logs and messages.
func (c Credential) String() string { return "a credential from " + c.Secret }

// Keyring holds logins by registry key. The zero value is empty.
type Keyring struct {
	// In descending order of key, which puts longer paths first.
	entries []entry
}

type entry struct {
	key string
	location
	Credential
}

type location struct {
	labels     []string
	port, path string
}

// Join returns the keyring of a pod that lists the secrets in this order.
func Join(rings ...Keyring) Keyring {
	var joined Keyring
	for _, ring := range rings {
		joined.entries = append(joined.entries, ring.entries...)
	}
	slices.SortStableFunc(joined.entries, func(a, b entry) int { return strings.Compare(b.key, a.key) })
	return joined
}

// Lookup returns the credentials to try, in order, for a normalised repository name such as docker.io/library/busybox.
func (k Keyring) Lookup(repository string) []Credential {
	if len(k.entries) == 0 {
		return nil
	}
	var found []Credential
	if target, ok := locate(repository); ok {
		found = k.where(func(e entry) bool { return e.covers(target) })
	}
	// The kubelet also takes a bare "localhost" for Docker Hub. The gate sends a login only to the host that it is for.
	if len(found) == 0 && strings.HasPrefix(repository, "docker.io/") {
		found = k.where(func(e entry) bool { return e.key == "index.docker.io" })
	}
	return found
}

func (k Keyring) where(match func(entry) bool) (found []Credential) {
	for _, e := range k.entries {
		if match(e) {
			found = append(found, e.Credential)
		}
	}
	return found
}

// covers takes the path as a plain prefix, so that reg/foo also covers reg/foobar.
func (l location) covers(target location) bool {
	return l.port == target.port && strings.HasPrefix(target.path, l.path) &&
		slices.EqualFunc(l.labels, target.labels, func(glob, label string) bool {
			matched, err := path.Match(glob, label)
			return err == nil && matched
		})
}

func locate(name string) (location, bool) {
	u, err := url.Parse("https://" + name)
	if err != nil {
		return location{}, false
	}
	host, port, err := net.SplitHostPort(u.Host)
	if err != nil {
		host = u.Host
	}
	return location{labels: strings.Split(host, "."), port: port, path: u.Path}, true
}

// normalise drops a key's scheme and API version.
func normalise(key string) (string, bool) {
	if !strings.HasPrefix(key, "https://") && !strings.HasPrefix(key, "http://") {
		key = "https://" + key
	}
	u, err := url.Parse(key)
	if err != nil {
		return "", false
	}
	rest := u.Path
	if strings.HasPrefix(rest, "/v1/") || strings.HasPrefix(rest, "/v2/") {
		rest = rest[len("/v1"):]
	}
	if rest == "/" {
		rest = ""
	}
	return u.Host + rest, true
}
