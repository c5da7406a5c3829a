package migration

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/cli/imageset"
	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/rights"
	"github.com/subgate/subgate/internal/workload"
	"github.com/subgate/subgate/pkg/checks"
)

// Installer returns, as YAML, the service account of a judged extension with all the RBAC that it needs. The judgement must have asked for all images.
func Installer(j runner.Judgement) (string, error) {
	s := j.Facts
	bundles := imageset.Bundles(s)
	if len(bundles) == 0 {
		return "", errors.New("no bundle was picked: " + cause(j))
	}
	var manifests []workload.Manifest
	for i := range bundles {
		content, known := bundles[i].Content.Get()
		if !known || content.CSV == nil {
			return "", fmt.Errorf("bundle %s could not be read: %s", bundles[i].Name, cause(j))
		}
		manifests = append(manifests, workload.Manifests(s, content)...)
	}
	account := s.Extension.Spec.ServiceAccount.Name
	if account == "" || (s.Manager.State == facts.Present && !s.Manager.Value.UsesAccount) {
		return "", errNoAccount
	}
	needed := rights.MissingForExtension(s, facts.Rights{}, manifests, rights.ToManage)
	global := metav1.ObjectMeta{Name: s.Subject.Name + "-installer"}
	local := metav1.ObjectMeta{Name: global.Name, Namespace: s.Subject.Namespace}
	holder := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: account, Namespace: local.Namespace}}
	kind := func(name string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: name}
	}
	role := func(kind string) rbacv1.RoleRef {
		return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: global.Name}
	}
	return asYAML(
		&corev1.ServiceAccount{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: rbacv1.ServiceAccountKind}, ObjectMeta: metav1.ObjectMeta{Name: account, Namespace: local.Namespace}},
		&rbacv1.ClusterRole{TypeMeta: kind("ClusterRole"), ObjectMeta: global, Rules: needed.Cluster},
		&rbacv1.ClusterRoleBinding{TypeMeta: kind("ClusterRoleBinding"), ObjectMeta: global, RoleRef: role("ClusterRole"), Subjects: holder},
		&rbacv1.Role{TypeMeta: kind("Role"), ObjectMeta: local, Rules: needed.Namespace},
		&rbacv1.RoleBinding{TypeMeta: kind("RoleBinding"), ObjectMeta: local, RoleRef: role("Role"), Subjects: holder},
	)
}

var errNoAccount = errors.New("it names no service account, or this OLM v1 uses none")

func cause(j runner.Judgement) string {
	at := slices.IndexFunc(j.Findings, func(f report.Finding) bool { return !aboutAccount(f) })
	if at < 0 {
		return "its verdict is " + j.Verdict
	}
	return j.Findings[at].String()
}

func aboutAccount(f report.Finding) bool {
	return f.Code == checks.InstallerAccountMissing || f.Code == checks.InstallerAccountForbidden
}

func asYAML(objects ...runtime.Object) (string, error) {
	documents := make([]string, len(objects))
	for i, object := range objects {
		encoded, err := yaml.Marshal(object)
		if err != nil {
			return "", err
		}
		documents[i] = string(encoded)
	}
	return strings.Join(documents, "---\n"), nil
}
