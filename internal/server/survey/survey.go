// Package survey answers kubectl subgate status with what only the gate can know: what it finds from its own pod, with its own rights.
package survey

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/gatepolicy"
	"github.com/subgate/subgate/internal/olmv0"
	"github.com/subgate/subgate/internal/status"
	"github.com/subgate/subgate/internal/subjects"
	"github.com/subgate/subgate/internal/version"
	"github.com/subgate/subgate/pkg/policy"
)

// Surveyor makes the gate's part of the report.
type Surveyor struct {
	Engine   *subjects.Engine
	Policies *gatepolicy.Loader
	Cache    *cluster.Cache
	// Reviews asks the API server about the gate's own rights.
	Reviews     client.Writer
	Namespace   string
	Certificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)
}

// Survey returns the items, within ctx's deadline.
func (s *Surveyor) Survey(ctx context.Context) []status.Item {
	p := s.Policies.Load(ctx, s.Cache)
	// The rest must still be read after a catalog that hangs.
	const catalogTime = 8 * time.Second
	bounded, cancel := context.WithTimeout(ctx, catalogTime)
	defer cancel()
	ofV1 := olmV1(s.Engine.V1.Survey(bounded, p))
	var found olmv0.Survey
	var ofV0 []status.Item
	if _, err := cluster.Catalogs(ctx, s.Cache, s.Namespace); ofV1 == nil || !meta.IsNoMatchError(err) {
		found = s.Engine.V0.Survey(bounded, p)
		ofV0 = slices.Concat(olm(found), catalogs(found.Catalogs), registries(found.Catalogs.Value))
	}
	return slices.Concat(
		[]status.Item{{Topic: "Version", State: status.OK, Summary: version.String()}, s.certificate()}, s.policy(ctx, p), ofV0, ofV1, s.rights(ctx, found),
	)
}

func (s *Surveyor) certificate() status.Item {
	item := status.Item{Topic: "Certificate", State: status.Warning, Fix: "see the gate's log, or whatever issues its certificate"}
	certificate, err := s.Certificate(nil)
	var leaf *x509.Certificate
	if err == nil {
		leaf, err = x509.ParseCertificate(certificate.Certificate[0])
	}
	if err != nil {
		item.Summary = err.Error()
		return item
	}
	item.Summary = "valid until " + leaf.NotAfter.UTC().Format(time.RFC3339)
	// Every issuer renews well before the last tenth.
	if time.Until(leaf.NotAfter) > leaf.NotAfter.Sub(leaf.NotBefore)/10 {
		item.State, item.Fix = status.OK, ""
	}
	return item
}

func (s *Surveyor) policy(ctx context.Context, p *policy.Policy) []status.Item {
	const topic = "Policy"
	var items []status.Item
	var stored v1alpha1.GatePolicy
	origin := "the defaults"
	switch err := s.Cache.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &stored); {
	case err == nil:
		origin = fmt.Sprintf("GatePolicy %s, generation %d", stored.Name, stored.Generation)
		_, problems := gatepolicy.Compile(stored.Spec)
		for _, problem := range problems {
			items = append(items, status.Item{Topic: topic, State: status.Blind, Summary: "left out: " + problem.Error(), Fix: "correct that entry"})
		}
	case !apierrors.IsNotFound(err):
		origin = "the last one read"
		items = append(items, status.Item{Topic: topic, State: status.Blind, Summary: "the GatePolicy cannot be read: " + err.Error(), Fix: reinstall})
	}

	inForce := status.Item{Topic: topic, State: status.OK, Summary: fmt.Sprintf("%s: mode %s", origin, p.Mode(nil))}
	if kinds := p.Spec().AlsoEnforce; len(kinds) > 0 {
		inForce.Summary += fmt.Sprintf(", also enforcing %s", kinds)
	}
	var namespaces corev1.NamespaceList
	if s.Cache.List(ctx, &namespaces) == nil {
		counts := map[v1alpha1.Mode]int{}
		for _, namespace := range namespaces.Items {
			if namespace.Name != s.Namespace && !p.Exempts(namespace.Name, "", "") {
				counts[p.Mode(namespace.Labels)]++
			}
		}
		var modes []string
		for _, mode := range slices.Sorted(maps.Keys(counts)) {
			modes = append(modes, fmt.Sprintf("%d %s", counts[mode], mode))
		}
		inForce.Summary += "; namespaces: " + cmp.Or(strings.Join(modes, ", "), "all exempt")
		delete(counts, v1alpha1.ModeOff)
		if len(counts) == 0 {
			inForce.State, inForce.Fix = status.Failing, "set the GatePolicy's spec.mode, or a namespace's "+v1alpha1.ModeLabel+" label"
		}
	}
	return append([]status.Item{inForce}, items...)
}

func olm(found olmv0.Survey) []status.Item {
	installer := status.Item{Topic: "OLM", State: status.OK, Summary: found.Release.Value.String()}
	if found.Release.Value.Version == nil {
		installer.State, installer.Summary, installer.Fix = status.Blind, "its version is unknown", "set the GatePolicy's spec.olm.version"
	}
	if found.Release.Value.Hosted {
		installer.Summary += ", in a hosted control plane"
	}
	global := status.Item{Topic: "OLM", State: status.OK, Summary: "global catalogs are in namespace " + found.GlobalNamespace.Value}
	if found.GlobalNamespace.State != facts.Present {
		global.State, global.Summary, global.Fix = status.Blind, "the global catalog namespace is unknown: "+found.GlobalNamespace.Why, "give the gate --catalog-namespace"
	}
	return []status.Item{installer, global}
}
