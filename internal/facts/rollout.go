package facts

import (
	"fmt"
	"hash/crc32"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/subgate/subgate/internal/text"
)

// Rollout is one Deployment of an installed operator, as it runs.
type Rollout struct {
	// Bundle is the CSV that the Deployment belongs to.
	Bundle, Name string
	// Settled says that it has just the pods that it should, and that they are all available.
	Settled bool
	// Stopped says that it has no replicas although its CSV asks for some. OLM leaves it so.
	Stopped bool
	// Refusal is why the API server refuses its pods, since RefusedSince.
	Refusal      string
	RefusedSince time.Time
	// Pods are listed only if there is reason to doubt them.
	Pods []corev1.Pod
	// FailedProbes gives, by container, the kind of probe over which the kubelet last stopped it.
	FailedProbes map[string]string
	// Draining says that some node is cordoned, so that a pod may wait for it to return.
	Draining bool
	// LacksConfig says that its pod template is without the subject's config.
	LacksConfig bool
}

// Holders are the custom resources that keep a CRD from being deleted.
type Holders struct {
	Resources  []types.NamespacedName
	Finalizers []string
}

// RecentUpgrade is how long after an upgrade a crash is put down to the new release.
const RecentUpgrade = 7 * 24 * time.Hour

// RollbackName is that of the CSV with which kubectl subgate repair keeps a Subscription's failed releases out.
func RollbackName(subscription string) string {
	// OLM puts a CSV's name into labels.
	const suffix = "-rollback"
	if len(subscription+suffix) > validation.LabelValueMaxLength {
		subscription = fmt.Sprintf("%.40s%x", subscription, crc32.ChecksumIEEE([]byte(subscription)))
	}
	return subscription + suffix
}

// Command returns the line that runs a command of kubectl subgate on a Subscription.
func Command(verb, namespace, subscription string) string {
	return fmt.Sprintf("kubectl subgate %s %s -n %s", verb, text.Quote(subscription), text.Quote(namespace))
}
