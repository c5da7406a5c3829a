package images

import (
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	certutil "k8s.io/client-go/util/cert"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/mirror"
	"github.com/subgate/subgate/internal/netguard"
)

// Validate reports what is wrong with a policy's spec.images and spec.network.
func Validate(policy *v1alpha1.GatePolicySpec) error {
	var problems []error
	note := func(err error, field string, indexes ...any) {
		if err != nil {
			problems = append(problems, fmt.Errorf("spec.images.%s: %w", fmt.Sprintf(field, indexes...), err))
		}
	}
	for i, rule := range policy.Images.Mirrors {
		note(mirror.ValidateScope(rule.Source), "mirrors[%d].source", i)
		for j, location := range rule.Mirrors {
			note(mirror.ValidateLocation(location), "mirrors[%d].mirrors[%d]", i, j)
		}
	}
	for i, scope := range policy.Images.InsecureRegistries {
		note(mirror.ValidateScope(scope), "insecureRegistries[%d]", i)
	}
	for i, authority := range policy.Images.CertificateAuthorities {
		_, err := certutil.ParseCertsPEM([]byte(authority.PEM))
		note(err, "certificateAuthorities[%d].pem", i)
		if host := authority.Host; host != "" && (strings.Contains(host, "/") || mirror.ValidateLocation(host) != nil) {
			note(fmt.Errorf("%q is not of the form host[:port]", host), "certificateAuthorities[%d].host", i)
		}
	}
	if _, err := netguard.ParseRules(policy.Network.Allow, policy.Network.Deny); err != nil {
		problems = append(problems, fmt.Errorf("spec.network.%w", err))
	}
	return errors.Join(problems...)
}

func declaredMirrors(images *v1alpha1.Images) []mirror.Rule {
	rules := make([]mirror.Rule, len(images.Mirrors))
	for i, m := range images.Mirrors {
		rules[i] = mirror.Rule{
			Source: m.Source, Mirrors: m.Mirrors, Digests: true, Tags: !m.DigestOnly,
			NeverContactSource: m.NeverContactSource, Declared: true,
		}
	}
	return rules
}

// parseAuthorities leaves out a bundle that does not parse. Its registry then shows as one with an unknown authority.
func parseAuthorities(authorities []v1alpha1.CertificateAuthority) map[string][]*x509.Certificate {
	byHost := map[string][]*x509.Certificate{}
	for _, authority := range authorities {
		if certificates, err := certutil.ParseCertsPEM([]byte(authority.PEM)); err == nil {
			byHost[authority.Host] = append(byHost[authority.Host], certificates...)
		}
	}
	return byHost
}
