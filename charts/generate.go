// Package charts holds the Helm chart. A chart cannot read outside its folder,
// so subgate/files holds generated copies of the manifests it shares with config/.
package charts

//go:generate cp ../config/webhook/crd.yaml ../config/webhook/holds.yaml ../config/webhook/networkpolicy.yaml ../config/webhook/webhooks.yaml subgate/files
//go:generate cp ../config/webhook/rbac.yaml ../config/webhook/rbac-catalog.yaml ../config/webhook/rbac-certificates.yaml subgate/files
//go:generate cp ../config/overlays/openshift/rbac.yaml subgate/files/rbac-openshift.yaml
//go:generate cp ../config/overlays/cert-manager/certificates.yaml subgate/files
//go:generate cp ../config/components/pull-secrets/rbac.yaml subgate/files/rbac-pull-secrets.yaml
//go:generate cp ../config/components/monitoring/servicemonitor.yaml ../config/components/monitoring/alerts.yaml ../config/components/monitoring/dashboard.json subgate/files
//go:generate cp ../config/webhook/rbac-custom-resources.yaml ../config/webhook/confinement.yaml subgate/files
//go:generate cp ../config/webhook/probe/probe.yaml subgate/files
