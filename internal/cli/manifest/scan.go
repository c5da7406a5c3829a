package manifest

import (
	"bytes"
	"io"
	"regexp"
	"slices"

	"github.com/subgate/subgate/internal/cli/confine"
)

// subscriptionField gives a Subscription away even when its apiVersion or kind is mistyped.
// A validated pattern lists its Subscriptions under clusterGroup.
const subscriptionField = `|\bsourceNamespace"?\s*:|\bsourceType"?\s*:\s*["\x27]?Catalog\b|(?m:^clusterGroup:)`

var (
	judgedGroup    = regexp.MustCompile(`operators\.coreos\.com/|olm\.operatorframework\.io/v|subgate\.io/v|policy\.open-cluster-management\.io/|(mirror|ran)\.openshift\.io/v` + subscriptionField)
	judgedKind     = regexp.MustCompile(`\bkind"?\s*:\s*["']?(?i:Subscription|ClusterExtension|ClusterCatalog|CatalogSource|OperatorGroup|GatePolicy|OperatorPolicy|PolicyGenerator|PolicyGenTemplate|ImageSetConfiguration)\b` + subscriptionField)
	deployerKind   = regexp.MustCompile(`argoproj\.io/v1alpha1|\.toolkit\.fluxcd\.io/v`)
	deployerObject = regexp.MustCompile(`(?m)^kind"?\s*:\s*["']?(Application|ApplicationSet|HelmRelease|Kustomization)\b`)

	subscribingGroup = regexp.MustCompile(`operators\.coreos\.com/v1alpha1|olm\.operatorframework\.io/v|policy\.open-cluster-management\.io/`)
	subscribingKind  = regexp.MustCompile(`\bkind"?\s*:\s*["']?(Subscription|ClusterExtension|OperatorPolicy)\b`)
	subscribingField = regexp.MustCompile(`\b(source|subscription)"?\s*:`)
)

// MayMatter reports whether a file may hold an object that is judged, without parsing it. One that cannot be read may.
func MayMatter(root confine.Root, path string) bool {
	return Mentions(root, path, judgedGroup, judgedKind)
}

// MaySubscribe is that for Subscriptions, and for the policies that make one.
func MaySubscribe(root confine.Root, path string) bool {
	return Mentions(root, path, subscribingGroup, subscribingKind, subscribingField)
}

// MayDeploy is that for the objects of Argo CD and Flux.
func MayDeploy(root confine.Root, path string) bool { return Mentions(root, path, deployerKind) }

// Deploys is stricter than MayDeploy: the file must have such an object at its top level.
func Deploys(root confine.Root, path string) bool {
	return Mentions(root, path, deployerKind, deployerObject)
}

// Mentions reports whether a file matches all the patterns. It reads a block at a time, so that size does not matter. It drops NUL bytes, so that UTF-16 does not either.
func Mentions(root confine.Root, path string, all ...*regexp.Regexp) bool {
	file, err := root.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	const block, overlap = 1 << 20, 256
	var window []byte
	for {
		next, err := io.ReadAll(io.LimitReader(file, block))
		window = append(window[max(len(window)-overlap, 0):], bytes.ReplaceAll(next, []byte{0}, nil)...)
		all = slices.DeleteFunc(all, func(pattern *regexp.Regexp) bool { return pattern.Match(window) })
		if err != nil || len(all) == 0 || len(next) < block {
			return err != nil || len(all) == 0
		}
	}
}
