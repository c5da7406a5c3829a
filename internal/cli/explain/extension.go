package explain

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
)

// extension adds OLM v1's account of an extension and its catalogs, and then the Deployments, of which OLM v1 says nothing.
func (s *survey) extension(ctx context.Context, e *extensions.ClusterExtension, catalogs []facts.ClusterCatalog) {
	status := "not installed"
	if installed := e.Installed().Name; installed != "" {
		status = "at " + installed
	}
	failure := ptr.Deref(extensions.Failure(e.Status.Conditions, e.Generation), metav1.Condition{})
	s.add(extensions.ExtensionKind, e, status, failure.Reason != "", joined(failure.Reason, failure.Message))
	for _, c := range catalogs {
		if !c.Selected {
			continue
		}
		status, failure := "Serving", ptr.Deref(extensions.Failure(c.Status.Conditions, c.Generation), metav1.Condition{})
		if !c.Serving() {
			status = "not Serving"
		}
		s.add(extensions.CatalogKind, c.ClusterCatalog, status, false, joined(failure.Reason, failure.Message))
	}
	deployments, err := cluster.InstalledFor(ctx, s.reader, e.Name, cluster.DeploymentMetadata(), e.Spec.Namespace)
	if err != nil {
		s.unread = append(s.unread, "its Deployments: "+err.Error())
	}
	for i := range deployments {
		s.deployment(ctx, client.ObjectKeyFromObject(&deployments[i]))
	}
}
