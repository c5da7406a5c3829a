package images

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/authn"
	ggcrname "github.com/google/go-containerregistry/pkg/name"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images/keyring"
	"github.com/subgate/subgate/internal/images/registry"
	"github.com/subgate/subgate/internal/memo"
)

const (
	maxCredentials   = 16
	internalRegistry = "image-registry.openshift-image-registry.svc"
	ownLoginOnly     = "only your own Docker login opens it"
)

// open tries each credential that a node would, in order. A pull is anonymous only when none matches.
func (p *pull) open(ctx context.Context, e endpoint) (outcome, error) {
	repo, version := registry.Split(e.ref)
	if origin := reference.Domain(e.source); e.declared && origin != repo.Host {
		repo.Origin = origin
	}
	logins, unseen := p.logins(e)
	if len(logins) == 0 {
		logins = []keyring.Credential{{}}
	}
	o := outcome{repo: repo}
	o.Access = p.pod.access
	o.Access.Forbidden = slices.Concat(p.pod.access.Forbidden, p.node.access.Forbidden)

	var failure error
	for _, login := range logins {
		o.repo.Auth = authn.AuthConfig{Username: login.Username, Password: login.Password}
		var err error
		o.found, err = p.client().Lookup(ctx, o.repo, version, p.since)
		if err == nil {
			return o, nil
		}
		if login.Secret != "" && !slices.Contains(o.Access.Refused, login.Secret) {
			o.Access.Refused = append(o.Access.Refused, login.Secret)
		}
		// A 404 outweighs another credential's refusal, and no answer at all outweighs both.
		cause := registry.CauseOf(err)
		if failure == nil || cause != registry.Unauthorized {
			failure = err
		}
		if cause != registry.Unauthorized && cause != registry.NotFound {
			return o, failure
		}
	}

	// Some registries hide a private repository behind a 404.
	refused := registry.CauseOf(failure) == registry.Unauthorized
	if !refused && !p.client().Authenticates(ctx, repo) {
		return o, failure
	}
	o.Doubt, o.mayNeedLogin = unseen, true
	if p.session.inspector.options.Workstation {
		return p.openAsUser(ctx, o, version, failure)
	}
	return o, failure
}

// logins returns what the gate may send to the endpoint, and why a node might have more.
func (p *pull) logins(e endpoint) (logins []keyring.Credential, unseen string) {
	unseen = cmp.Or(p.pod.unknown, p.node.unknown)
	host := reference.Domain(e.ref)
	if p.pod.internal && strings.HasPrefix(host, internalRegistry) {
		unseen = "the gate lacks permission to get the service account's secret for the internal registry"
	}

	// The kubelet picks a pod's secrets by the image's own name, and the gate sends them only to a host that they match.
	logins = p.pod.ring.Lookup(p.image.repository)
	if forEndpoint := p.pod.ring.Lookup(e.ref.Name()); !strings.HasPrefix(p.image.repository, host+"/") && len(logins)+len(forEndpoint) > 0 {
		unseen = cmp.Or(unseen, fmt.Sprintf("the runtime decides whether a pod's secrets reach %s", host))
		// CRI-O withholds them from another host. containerd does not.
		logins = slices.DeleteFunc(logins, func(c keyring.Credential) bool { return !e.declared || !slices.Contains(forEndpoint, c) })
	}

	if ofNodes := p.node.ring.Lookup(e.ref.Name()); !p.owner.tenant {
		logins = append(logins, ofNodes...)
	} else if len(ofNodes) > 0 {
		unseen = "the nodes hold a credential for it, which the gate does not use for an image named outside the global catalogs"
	}
	if len(logins) > maxCredentials {
		return logins[:maxCredentials], fmt.Sprintf("more credentials match than the limit of %d", maxCredentials)
	}
	return logins, unseen
}

// openAsUser tries the workstation's own login. That shows whether the image exists, but not that a node can pull it.
func (p *pull) openAsUser(ctx context.Context, o outcome, version string, refusal error) (outcome, error) {
	login, err := p.session.inspector.userLogin(ctx, o.repo)
	if err != nil || login == (authn.AuthConfig{}) {
		return o, refusal
	}
	o.repo.Auth = login
	o.found, err = p.client().Lookup(ctx, o.repo, version, p.since)
	switch {
	case err == nil:
		o.Status, o.Reason, o.ownLogin = facts.ImageUnauthorized, ownLoginOnly, true
		return o, nil
	case registry.CauseOf(err) == registry.NotFound:
		return o, err
	}
	return o, refusal
}

func (in *Inspector) userLogin(ctx context.Context, repo registry.Repository) (authn.AuthConfig, error) {
	repository := repo.Host + "/" + repo.Path
	return in.logins.Get(ctx, repository, time.Time{}, func(ctx context.Context) (answer memo.Answer[authn.AuthConfig]) {
		answer.TTL = time.Minute
		resource, err := ggcrname.NewRepository(repository)
		if err != nil {
			return answer
		}
		authenticator, err := authn.Resolve(ctx, authn.DefaultKeychain, resource)
		var login *authn.AuthConfig
		if err == nil {
			login, err = authn.Authorization(ctx, authenticator)
		}
		if err != nil {
			in.options.Log.Info("cannot read the Docker login", "registry", repo.Host)
			return answer
		}
		answer.Value = *login
		return answer
	})
}
