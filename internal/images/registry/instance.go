package registry

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"
)

// Instances returns the manifest that a node of each platform takes from an index, or the image's own if it has no index.
// Without platforms it is any Linux one. It leaves out a platform that the repository lacks.
func (c *Client) Instances(ctx context.Context, repo Repository, found Descriptor, wanted []Platform, since time.Time) (instances []Descriptor, err error) {
	m, err := c.manifest(ctx, repo, found, since)
	if err != nil {
		return nil, err
	}
	if m.children == nil {
		return []Descriptor{{Digest: m.digest, fetched: m}}, nil
	}
	if len(wanted) == 0 {
		wanted = []Platform{{OS: "linux"}}
	}
	for _, node := range wanted {
		instance, err := c.firstPresent(ctx, repo, childrenFor(node, m.children), since)
		if err == nil {
			instances = append(instances, instance)
		} else if CauseOf(err) != NotFound {
			return nil, err
		}
	}
	return instances, nil
}

// Signed reports whether the repository has the tag under which sigstore attaches an instance's signatures. It verifies none.
func (c *Client) Signed(ctx context.Context, repo Repository, instance Descriptor, since time.Time) (bool, error) {
	_, err := c.Lookup(ctx, repo, strings.Replace(instance.Digest, ":", "-", 1)+".sig", since)
	if CauseOf(err) == NotFound {
		return false, nil
	}
	return err == nil, err
}

// RootUser returns an instance's user if the kubelet cannot tell that it is not root, and otherwise "".
func (c *Client) RootUser(ctx context.Context, repo Repository, instance Descriptor, since time.Time) (string, error) {
	m, err := c.manifest(ctx, repo, instance, since)
	if err != nil || m.children != nil {
		return "", err
	}
	config, err := c.configOf(ctx, repo, m.config)
	user, _, _ := strings.Cut(config.Config.User, ":")
	if id, notNumber := strconv.ParseInt(user, 10, 64); err != nil || (notNumber == nil && id != 0) {
		return "", err
	}
	return cmp.Or(user, "root"), nil
}
