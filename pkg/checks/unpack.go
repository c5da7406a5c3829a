package checks

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/workload"
)

// unpackJob finds an earlier Job that failed to unpack the bundle. OLM goes by that Job for as long as it exists,
// so mirroring the image is not enough.
func unpackJob(s *facts.Install, b *facts.Bundle) []Finding {
	job := b.Unpack.Value
	// While the image is still missing, that is the cause.
	if job.Failure == "" || (len(b.Images) > 0 && b.Images[0].Status == facts.ImageMissing) {
		return nil
	}
	f := Finding{
		Code: BundleUnpackFailed, Class: Broken, Culprit: job.Name,
		Summary: fmt.Sprintf("an earlier Job to unpack %s failed (%s), and OLM does not try again", b.Describe(), job.Failure),
		Fix:     fmt.Sprintf("kubectl -n %s delete job,configmap %s", text.Quote(b.Catalog.Namespace), text.Quote(job.Name)),
	}
	// The command needs a Subscription that exists, and this one may be denied.
	if s.Outages {
		f.Fix = command("repair", s)
	}
	if !job.Final {
		f.Class, f.Summary = Waiting, fmt.Sprintf("an earlier Job to unpack %s failed (%s), and OLM has yet to try again", b.Describe(), job.Failure)
		f.Fix = "wait, or " + f.Fix
	}
	return []Finding{f}
}

// unpackPod finds that the catalog's namespace has no place for the Job that unpacks the bundle. OLM then waits without a word.
func unpackPod(s *facts.Snapshot, b *facts.Bundle) []Finding {
	class, why, fix := unpackObstacle(s, b)
	if why == "" {
		return nil
	}
	if class == Unverified {
		return []Finding{notChecked(string(facts.TopicRelease), "OLM's unpack pod under Pod Security", facts.Failed(why))}
	}
	if b.Catalog.Namespace != s.Subject.Namespace {
		// A tenant is told nothing of the objects there.
		why, fix = "its quotas or limits do not allow it", "ask the cluster's administrator"
	}
	return []Finding{{
		Code: UnpackPodRefused, Class: class, Fix: fix,
		Summary: fmt.Sprintf("OLM cannot unpack %s in namespace %s: %s", b.Describe(), b.Catalog.Namespace, why),
	}}
}

func unpackObstacle(s *facts.Snapshot, b *facts.Bundle) (class Class, why, fix string) {
	rules := &b.UnpackRules
	if len(rules.LimitRanges.Value)+len(rules.Quotas.Value) > 0 {
		pod := workload.Defaulted(&workload.UnpackPod(true).Spec, rules.LimitRanges.Value)
		for i := range rules.Quotas.Value {
			q := &rules.Quotas.Value[i]
			if class, why := shortage(q, unpackUsage(q, pod, b.Unpack.State == facts.Absent)); why != "" {
				return class, fmt.Sprintf("in %s, %s", describeQuota(q), why), "raise its spec.hard, or free some"
			}
		}
		if why := objection(pod, rules); why != "" {
			return Advisory, why, "admit a pod that requests 10m of CPU and 50Mi of memory, and give it limits with a LimitRange"
		}
	}
	if !workload.UnpacksUnderRestriction(s, b) || s.Release.State != facts.Present {
		return "", "", ""
	}
	unpacker := s.Release.Value.Unpacker
	if unpacker == nil {
		return Unverified, "the catalog operator's flags are not known", ""
	}
	if result := workload.Violations(workload.UnpackPod(unpacker.SetsUser), workload.EnforcedLevel(rules.Labels.Value)); !result.Allowed {
		return Advisory, "its pod violates the Pod Security level restricted: " + result.ForbiddenReason(), "run OLM's catalog operator with --set-workload-user-id=true"
	}
	return "", "", ""
}

func unpackUsage(q *corev1.ResourceQuota, pod *corev1.Pod, newJob bool) (usage corev1.ResourceList) {
	if workload.Counts(q, pod) {
		usage = workload.PodUsage(pod, 1)
	}
	if newJob && !workload.Scoped(q) {
		for _, name := range []string{"jobs.batch", "configmaps", "roles." + rbacv1.GroupName, "rolebindings." + rbacv1.GroupName} {
			usage = quota.Add(usage, workload.ObjectUsage(name, 1))
		}
	}
	return usage
}
