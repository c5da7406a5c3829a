package probe

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/internal/facts"
)

// answerOf reads a probe pod's status. The kubelet's message may quote a registry, so none of it is passed on.
func answerOf(pod *corev1.Pod) (_ answer, answered bool) {
	for _, container := range pod.Status.ContainerStatuses {
		waiting := ptr.Deref(container.State.Waiting, corev1.ContainerStateWaiting{})
		switch waiting.Reason {
		case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
			return facts.Known(facts.ImagePullable), true
		case "SignatureValidationFailed":
			return facts.Known(facts.ImageUnsigned), true
		case "RegistryUnavailable":
			return facts.Known(facts.ImageUnreachable), true
		case "ErrImagePull":
			// The kubelet's own limit says nothing of the image, and it tries again.
			return facts.Known(failureOf(waiting.Message)), !strings.Contains(waiting.Message, "pull QPS exceeded")
		}
	}
	if pod.Status.Phase == corev1.PodFailed || slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable }) {
		return cannotRun("no node could take the pod that asks"), true
	}
	return answer{}, false
}

// phrases are those of containerd and CRI-O. CRI-O lists what every mirror said, so the mildest failure comes first.
var phrases = []struct {
	status  facts.ImageStatus
	pattern *regexp.Regexp
}{
	{facts.ImageUnsigned, regexp.MustCompile(`SignatureValidationFailed|Source image rejected: .*[Ss]ignature`)},
	{facts.ImageUnreachable, regexp.MustCompile(`dial tcp|x509: |tls: |i/o timeout|deadline exceeded|connection re|pinging container registry|\bEOF\b|[Tt]oo ?[Mm]any ?[Rr]equests|status(?: code)?:? 5\d\d|: 5\d\d `)},
	{facts.ImageUnauthorized, regexp.MustCompile(`(?i)401 unauthorized|403 forbidden|unauthorized: |denied: |access denied|authorization failed|authentication required|no basic auth|invalid username/password`)},
	{facts.ImagePlatformMissing, regexp.MustCompile(`no match for platform|no image found in (manifest list|image index)|failed to copy: .*/manifests/sha256:\w+ not found`)},
	{facts.ImageMissing, regexp.MustCompile(`failed to resolve (reference|image).*: not found$|manifest unknown|name unknown`)},
}

// failureOf takes a message that it does not know for the failure that proves least.
func failureOf(message string) facts.ImageStatus {
	for _, phrase := range phrases {
		if phrase.pattern.MatchString(message) {
			return phrase.status
		}
	}
	return facts.ImageUnreachable
}
