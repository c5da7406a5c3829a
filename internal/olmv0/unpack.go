package olmv0

import (
	"cmp"
	"context"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
)

// gatherUnpack finds the bundle's unpack Job. Once that is complete, OLM does not pull the bundle image again.
func (g *gathering) gatherUnpack(ctx context.Context, b *facts.Bundle) {
	b.Unpack = g.unpackJob(ctx, &b.Step)
	if !b.Unpack.Value.Complete || len(b.Images) == 0 || b.Images[0].Role != facts.BundleImage || b.Images[0].Status == facts.ImagePullable {
		return
	}
	b.Images[0].Unpacked = true
	if b.Content.Kind == facts.GapBlocked {
		b.Content.Gap = facts.Failed("OLM's unpacked copy of them could not be read")
	}
}

// gatherUnpackRules reads what each catalog's namespace admits pods by, while an unpack pod is still to come there.
func (g *gathering) gatherUnpackRules(ctx context.Context) {
	s := g.Snapshot
	read := map[string]facts.PodRules{s.Subject.Namespace: s.PodRules}
	for i := range s.Bundles {
		b := &s.Bundles[i]
		if job := b.Unpack.Value; b.Image == "" || job.Complete || job.HasPod {
			b.UnpackRules = facts.NoPodRules()
			continue
		}
		if _, done := read[b.Catalog.Namespace]; !done {
			read[b.Catalog.Namespace] = g.PodRules(ctx, b.Catalog.Namespace)
		}
		b.UnpackRules = read[b.Catalog.Namespace]
	}
}

// unpackJob finds the Job, if any, whose outcome OLM will take for the bundle.
func (g *gathering) unpackJob(ctx context.Context, b *facts.Step) facts.Fact[facts.UnpackJob] {
	switch {
	case b.Image == "", b.Reason == facts.Later:
		return facts.Fact[facts.UnpackJob]{Gap: facts.NotNeeded()}
	case b.Unpacked:
		return facts.Known(facts.UnpackJob{Complete: true})
	}
	source := g.Snapshot.Catalog(b.Catalog).Source
	jobs, err := cluster.UnpackJobs(ctx, g.Reads.Reader, source.Namespace, b.Image)
	if err != nil {
		return engine.ToFact(g, "earlier unpack Jobs", facts.UnpackJob{}, err)
	}
	var annotations map[string]string
	if group := g.Snapshot.Group(); group != nil {
		annotations = group.Annotations
	}
	job := latestAttempt(jobs)
	if job == nil || isReplaced(job, source, annotations) {
		return facts.ProvenAbsent[facts.UnpackJob]()
	}
	end := cluster.JobEnd(job)
	if end == nil {
		return facts.Known(facts.UnpackJob{Name: job.Name, HasPod: job.Status.Active+job.Status.Succeeded > 0})
	}
	if end.Type == batchv1.JobComplete {
		return facts.Known(facts.UnpackJob{Name: job.Name, Complete: true})
	}
	failed := facts.UnpackJob{Name: job.Name, Failure: cmp.Or(end.Reason, "no reason given")}
	if retry, _ := time.ParseDuration(annotations[facts.UnpackRetryAnnotation]); retry <= 0 && job.Spec.TTLSecondsAfterFinished == nil {
		release, err := g.releases.Get(ctx, g.Reads.Since)
		_, ownTimeout := annotations[facts.UnpackTimeoutAnnotation]
		unpacker := release.Unpacker
		failed.Final = err == nil && unpacker != nil && cluster.IsUnpackJob(job) && job.Spec.Template.Spec.InitContainers[0].Image == unpacker.UtilImage &&
			(ownTimeout || hasDeadline(job, unpacker.Timeout))
	}
	return facts.Known(failed)
}

// latestAttempt prefers a Job that has not failed, as OLM does.
func latestAttempt(jobs []batchv1.Job) (latest *batchv1.Job) {
	failed := cluster.JobFailed
	for i := range jobs {
		job := &jobs[i]
		if latest == nil || (failed(latest) && !failed(job)) || (failed(latest) == failed(job) && latest.CreationTimestamp.Before(&job.CreationTimestamp)) {
			latest = job
		}
	}
	return latest
}

// isReplaced reports whether OLM will delete the Job, because the one that it would make now asks for something more.
func isReplaced(job *batchv1.Job, source *operators.CatalogSource, groupAnnotations map[string]string) bool {
	has := job.Spec.Template.Spec.ImagePullSecrets
	for i, secret := range source.Spec.Secrets {
		if i >= len(has) || (secret != "" && has[i].Name != secret) {
			return true
		}
	}
	timeout, _ := time.ParseDuration(groupAnnotations[facts.UnpackTimeoutAnnotation])
	return job.DeletionTimestamp != nil || (timeout > 0 && !hasDeadline(job, timeout))
}

func hasDeadline(job *batchv1.Job, timeout time.Duration) bool {
	return ptr.Deref(job.Spec.ActiveDeadlineSeconds, 0) == int64(timeout.Seconds())
}
