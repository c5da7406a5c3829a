package cataloghealth

import (
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/facts"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

type trait func(*facts.Catalog)

func imageCatalog(age time.Duration, state string, traits ...trait) *facts.Catalog {
	c := &facts.Catalog{Source: &operators.CatalogSource{
		ObjectMeta: metav1.ObjectMeta{Name: "c", Namespace: "olm", Generation: 1, CreationTimestamp: ago(age)},
		Spec:       operators.CatalogSourceSpec{SourceType: operators.SourceTypeGrpc, Image: "registry.test/catalog:2"},
	}, Packages: facts.Fact[[]string]{State: facts.Absent, Gap: facts.Failed("connection refused")}}
	if state != "" {
		c.Source.Status.GRPCConnectionState = &operators.GRPCConnectionState{LastObservedState: state, LastConnectTime: ago(0)}
	}
	for _, apply := range traits {
		apply(c)
	}
	return c
}

func answers(c *facts.Catalog) { c.Packages = facts.Known([]string{"etcd"}) }

func watchedFromBirth(c *facts.Catalog) { c.NotReadySince = c.Source.CreationTimestamp.Time }

func seenReady(d time.Duration) trait {
	return func(c *facts.Catalog) { c.LastReady, c.NotReadySince = now.Add(-d), now.Add(-d) }
}

func specChanged(d time.Duration) trait {
	return func(c *facts.Catalog) {
		at := ago(d)
		c.Source.Generation = 2
		c.Source.ManagedFields = []metav1.ManagedFieldsEntry{{Time: &at, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{}}`)}}
	}
}

// pod adds a pod that is waiting for that reason, or is ready when there is none, and has been for `since`.
func pod(age, since time.Duration, waiting string) trait {
	return func(c *facts.Catalog) {
		started := ago(age)
		p := corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{CreationTimestamp: started},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Image: c.Source.Spec.Image}}},
			Status: corev1.PodStatus{StartTime: &started, Conditions: []corev1.PodCondition{
				{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: ago(since)},
			}},
		}
		if waiting != "" {
			p.Status.Conditions[0].Status = corev1.ConditionFalse
			p.Status.ContainerStatuses = []corev1.ContainerStatus{{Image: c.Source.Spec.Image, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: waiting}}}}
		}
		c.Pods = facts.Known(append(c.Pods.Value, p))
	}
}

func oldImage(c *facts.Catalog) { c.Pods.Value[0].Spec.Containers[0].Image = "registry.test/catalog:1" }

func podsUnreadable(c *facts.Catalog) { c.Pods.Gap = facts.Failed("forbidden") }

// gateGets is the gate's own answer for the catalog's image.
func gateGets(status facts.ImageStatus) trait {
	return func(c *facts.Catalog) { c.Image.Status = status }
}

func assess(c *facts.Catalog, now time.Time, grace time.Duration) Health {
	return Assess(c, &facts.Snapshot{Install: facts.Install{Now: now, Assumptions: facts.Assumptions{GracePeriod: grace}}})
}

// fromConfigMap gives the ConfigMap's version now. The pod was made from version 1.
func fromConfigMap(version string) trait {
	return func(c *facts.Catalog) {
		c.Source.Spec = operators.CatalogSourceSpec{SourceType: operators.SourceTypeConfigmap, ConfigMap: "content"}
		c.ConfigMap, c.Pods.Value[0].Labels = facts.Known(version), map[string]string{"olm.configMapResourceVersion": "1"}
	}
}

func TestAssess(t *testing.T) {
	const (
		failing = "TRANSIENT_FAILURE"
		s, m, h = time.Second, time.Minute, time.Hour
	)
	noType := func(c *facts.Catalog) { c.Source.Spec.SourceType = "" }
	for name, test := range map[string]struct {
		catalog *facts.Catalog
		state   State
		reason  string
	}{
		"READY and answers":                  {imageCatalog(h, "READY", answers), Serving, ""},
		"IDLE and answers":                   {imageCatalog(h, "IDLE", answers), Serving, ""},
		"READY out of the gate's reach":      {imageCatalog(h, "READY", pod(h, h, "")), Unreachable, "cannot be queried"},
		"READY with no answer in time":       {imageCatalog(h, "READY", func(c *facts.Catalog) { c.Packages.State = facts.Unknown }), Unchecked, ""},
		"stale READY, pod replaced":          {imageCatalog(h, "READY", pod(5*s, 5*s, "ContainerCreating")), Starting, "pod is not ready"},
		"stale READY, pod long dead":         {imageCatalog(2*h, "READY", pod(2*h, h, "CrashLoopBackOff")), Unhealthy, "keeps crashing"},
		"READY of another address":           {imageCatalog(h, "READY", specChanged(s), func(c *facts.Catalog) { c.Source.Status.GRPCConnectionState.Address = "old:1" }), Starting, "out of date"},
		"new, no status":                     {imageCatalog(s, ""), Starting, "has not connected"},
		"normal start":                       {imageCatalog(m, failing, watchedFromBirth, pod(m, m, "ContainerCreating")), Starting, "not READY yet"},
		"new, one failed pull":               {imageCatalog(6*s, failing, pod(5*s, 5*s, "ErrImagePull")), Starting, "cannot pull registry.test/catalog:2 (ErrImagePull)"},
		"new, image pushed after the pull":   {imageCatalog(20*s, failing, pod(19*s, 19*s, "ImagePullBackOff"), gateGets(facts.ImagePullable)), Starting, "cannot pull"},
		"new, registry silent":               {imageCatalog(20*s, failing, pod(19*s, 19*s, "ImagePullBackOff"), gateGets(facts.ImageUnreachable)), Starting, "cannot pull"},
		"new, the gate gets a 404 too":       {imageCatalog(20*s, failing, pod(19*s, 19*s, "ImagePullBackOff"), gateGets(facts.ImageMissing)), Unhealthy, "is not in the registry"},
		"new, crashing":                      {imageCatalog(m, failing, pod(m, m, "CrashLoopBackOff")), Starting, "keeps crashing"},
		"past grace, cannot pull":            {imageCatalog(4*m, failing, pod(4*m, 4*m, "ImagePullBackOff")), Unhealthy, "cannot pull"},
		"past grace, image pushed since":     {imageCatalog(4*m, failing, pod(4*m, 4*m, "ImagePullBackOff"), gateGets(facts.ImagePullable)), Starting, "cannot pull"},
		"past grace, still pulling":          {imageCatalog(9*m, failing, watchedFromBirth, pod(9*m, 9*m, "ContainerCreating")), Starting, "not READY yet"},
		"never READY, past grace":            {imageCatalog(4*m, failing, watchedFromBirth), Unhealthy, "never been READY"},
		"never connected, past grace":        {imageCatalog(4*m, ""), Unhealthy, "never been READY"},
		"past grace, pod only just ready":    {imageCatalog(4*m, failing, watchedFromBirth, pod(4*m, 10*s, "")), Starting, "not READY yet"},
		"past grace, answers the gate":       {imageCatalog(4*m, failing, watchedFromBirth, answers), Starting, "not READY yet"},
		"unwatched, past unknown":            {imageCatalog(10*m, failing), Starting, "may still hold a snapshot"},
		"READY 29 minutes ago":               {imageCatalog(h, failing, seenReady(29*m)), Starting, "may still hold a snapshot"},
		"READY 30 minutes ago":               {imageCatalog(h, failing, seenReady(30*m)), Unhealthy, "30 minutes"},
		"long dead, spec just repaired":      {imageCatalog(2*h, failing, seenReady(h), specChanged(s), pod(h, h, "ImagePullBackOff"), oldImage), Starting, "not READY yet"},
		"long dead, pod just came up":        {imageCatalog(2*h, failing, seenReady(h), pod(h, s, "")), Starting, "not READY yet"},
		"served, then its pod crashes":       {imageCatalog(10*m, failing, pod(10*m, m, "CrashLoopBackOff")), Starting, "keeps crashing"},
		"served, then changed to bad tag":    {imageCatalog(h, failing, specChanged(m), pod(m, m, "ImagePullBackOff")), Starting, "cannot pull"},
		"changed, old pod still serves":      {imageCatalog(h, "READY", answers, specChanged(s), pod(h, h, ""), oldImage), RollingOut, "rolling out"},
		"image rewritten by a webhook":       {imageCatalog(h, "READY", answers, specChanged(m), pod(50*s, 40*s, ""), oldImage), Serving, ""},
		"crashing, pod config just repaired": {imageCatalog(h, failing, watchedFromBirth, specChanged(s), pod(h, h, "CrashLoopBackOff")), Starting, "keeps crashing"},
		"long dead, answers again":           {imageCatalog(2*h, failing, seenReady(h), answers), Starting, "not READY yet"},
		"past grace, first pod is new":       {imageCatalog(h, failing, watchedFromBirth, pod(s, s, "ContainerCreating")), Starting, "not READY yet"},
		"past grace, ConfigMap is new":       {imageCatalog(h, "", func(c *facts.Catalog) { c.ConfigMapCreated = now }), Starting, "not READY yet"},
		"crashing on its ConfigMap":          {imageCatalog(h, failing, watchedFromBirth, pod(h, h, "CrashLoopBackOff"), fromConfigMap("1")), Unhealthy, "keeps crashing"},
		"crashing, ConfigMap just repaired":  {imageCatalog(h, failing, watchedFromBirth, pod(h, h, "CrashLoopBackOff"), fromConfigMap("2")), Starting, "not READY yet"},
		"long dead, pods unreadable":         {imageCatalog(2*h, failing, seenReady(h), podsUnreadable), Starting, "not READY yet"},
		"changed, pods unreadable":           {imageCatalog(h, "READY", answers, specChanged(s), podsUnreadable), RollingOut, "rolling out"},
		"invalid spec":                       {imageCatalog(s, "", noType), Unhealthy, "invalid spec"},
		"spec spoilt while OLM connected":    {imageCatalog(h, "READY", answers, noType), Serving, ""},
		"operator-sdk is still writing it":   {imageCatalog(s, "", noType, func(c *facts.Catalog) { c.Source.Spec.Publisher = "operator-sdk" }), Starting, "not READY yet"},
		"stale status.reason":                {imageCatalog(s, "", func(c *facts.Catalog) { c.Source.Status.Reason = operators.CatalogSourceSpecInvalidError }), Starting, "not READY yet"},
		"state unchanged for an hour":        {imageCatalog(2*h, failing, func(c *facts.Catalog) { c.Source.Status.GRPCConnectionState.LastConnectTime = ago(h) }), Unhealthy, "30 minutes"},
		"status restored from a backup":      {imageCatalog(4*m, failing, func(c *facts.Catalog) { c.Source.Status.GRPCConnectionState.LastConnectTime = ago(h) }), Starting, "snapshot"},
	} {
		t.Run(name, func(t *testing.T) {
			health := assess(test.catalog, now, 3*time.Minute)
			require.Equal(t, test.state, health.State, health.Reason)
			require.Contains(t, health.Reason, test.reason)
		})
	}
}

func TestOnlyAYoungCatalogIsWorthWaitingFor(t *testing.T) {
	require.True(t, assess(imageCatalog(time.Second, "CONNECTING"), now, time.Minute).Imminent)
	require.False(t, assess(imageCatalog(10*time.Minute, "CONNECTING"), now, time.Minute).Imminent)
	require.False(t, assess(imageCatalog(time.Second, "CONNECTING", pod(time.Second, time.Second, "ErrImagePull")), now, time.Minute).Imminent)
}
