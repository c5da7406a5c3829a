package images

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"strings"

	certutil "k8s.io/client-go/util/cert"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/images/mirror"
	"github.com/subgate/subgate/internal/images/netguard"
)

// DropUnusable removes the entries of a policy's spec.images and spec.network that cannot be used, and says what was wrong with each.
func DropUnusable(policy *v1alpha1.GatePolicySpec) (problems []error) {
	images, network := &policy.Images, &policy.Network
	keepUsable(&problems, "images.mirrors", &images.Mirrors, func(rule v1alpha1.Mirror) error {
		err := mirror.ValidateScope(rule.Source)
		for _, location := range rule.Mirrors {
			err = cmp.Or(err, mirror.ValidateLocation(location))
		}
		return err
	})
	keepUsable(&problems, "images.notFoundIsUnverifiedFrom", &images.NotFoundIsUnverifiedFrom, mirror.ValidateScope)
	// Nodes now have a mirror that the gate cannot ask, or a registry's word is in doubt, so a 404 is no proof.
	images.NotFoundIsUnverified = images.NotFoundIsUnverified || len(problems) > 0
	keepUsable(&problems, "images.insecureRegistries", &images.InsecureRegistries, mirror.ValidateScope)
	keepUsable(&problems, "images.certificateAuthorities", &images.CertificateAuthorities, func(authority v1alpha1.CertificateAuthority) error {
		if host := authority.Host; host != "" && (strings.Contains(host, "/") || mirror.ValidateLocation(host) != nil) {
			return fmt.Errorf("host %q is not of the form host[:port]", host)
		}
		if _, err := certutil.ParseCertsPEM([]byte(authority.PEM)); err != nil {
			return fmt.Errorf("pem: %w", err)
		}
		return nil
	})
	keepUsable(&problems, "network.allow", &network.Allow, netguard.ValidateAllow)
	keepUsable(&problems, "network.deny", &network.Deny, netguard.ValidateDeny)
	return problems
}

func keepUsable[T any](problems *[]error, field string, entries *[]T, validate func(T) error) {
	var kept []T
	for i, entry := range *entries {
		if err := validate(entry); err != nil {
			*problems = append(*problems, fmt.Errorf("spec.%s[%d]: %w", field, i, err))
		} else {
			kept = append(kept, entry)
		}
	}
	*entries = kept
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
