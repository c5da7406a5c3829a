package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
	"github.com/subgate/subgate/test/testbed"
)

func fromYAML[T any](t *testing.T, text string) *T {
	t.Helper()
	object := new(T)
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), object))
	return object
}

// The gate cannot import the API server's validation, so each of its own rules is held to the real one, beside what only looks wrong.
func TestDeploymentRulesAgreeWithTheAPIServer(t *testing.T) {
	t.Parallel()
	s := shared(t).bareSpace(t, "")
	pod := func(fields string) string { return "{spec: {template: {spec: {" + fields + "}}}}" }
	container := func(fields string) string {
		return pod("volumes: [{name: v}], containers: [{name: c, " + fields + "}]")
	}
	for valid, patches := range map[bool][]string{
		true: {
			"{}", "{metadata: {name: " + strings.Repeat("a", 70) + ".b}}", "{spec: {replicas: 0, strategy: {type: Recreate}}}",
			pod("restartPolicy: Always, tolerations: [{operator: Exists}, {key: a}, {key: a, effect: NoExecute, tolerationSeconds: 1}]"),
			container("env: [{name: a.b-c}], ports: [{containerPort: 80}, {containerPort: 81}]"),
			container("resources: {requests: {cpu: 1000m, hugepages-2Mi: 2Mi}, limits: {cpu: 1, hugepages-2Mi: 2Mi, example.com/gpu: 1}}"),
			container("volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /a/}], securityContext: {privileged: true}"),
		},
		false: {
			"{metadata: {name: Main_Controller}}", "{metadata: {labels: {a: b c}}}", "{spec: {replicas: -1}}",
			"{spec: {selector: null}}", "{spec: {selector: {matchLabels: null}}}", "{spec: {selector: {matchLabels: {a: other}}}}",
			"{spec: {selector: {matchExpressions: [{key: a, operator: Near}]}}}",
			"{spec: {template: {metadata: {labels: {version: 1.0.0+build}}}}}", "{spec: {template: {metadata: {annotations: {a b: c}}}}}",
			"{spec: {strategy: {type: recreate}}}", "{spec: {strategy: {type: Recreate, rollingUpdate: {maxSurge: 1}}}}",
			pod("restartPolicy: OnFailure"), pod("nodeSelector: {a: b c}"), pod("serviceAccountName: A"), pod("containers: null"), pod("activeDeadlineSeconds: 1"),
			pod("tolerations: [{key: a, effect: noschedule}]"), pod("tolerations: [{key: a, operator: exists}]"), pod("tolerations: [{key: a, operator: Exists, value: b}]"),
			pod("tolerations: [{effect: NoSchedule}]"), pod("tolerations: [{key: a, effect: NoSchedule, tolerationSeconds: 1}]"),
			pod("volumes: [{name: a.b}]"), pod("initContainers: [{name: c, image: i}]"), pod("initContainers: [{name: C, image: i}]"),
			container("imagePullPolicy: always"), container(`env: [{name: ""}]`), container("env: [{name: A, value: b, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"),
			container("resources: {requests: {cpu: 2}, limits: {cpu: 1}}"), container("resources: {limits: {mem: 1}}"),
			container("securityContext: {privileged: true, allowPrivilegeEscalation: false}"),
			container("volumeMounts: [{name: w, mountPath: /a}]"), container(`volumeMounts: [{name: v, mountPath: ""}]`),
			pod("volumes: [{name: v}], initContainers: [{name: i, image: i, volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /a}]}]"),
			container("ports: [{containerPort: 70000}]"), container("ports: [{containerPort: 80, protocol: tcp}]"),
			container("ports: [{containerPort: 80, name: operator-metrics-port}]"), container("ports: [{containerPort: 80, name: a}, {containerPort: 81, name: a}]"),
		},
	} {
		for _, patch := range patches {
			sound := fromYAML[json.RawMessage](t, "{metadata: {name: d}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}")
			merged, err := strategicpatch.StrategicMergePatch(*sound, *fromYAML[json.RawMessage](t, patch), appsv1.Deployment{})
			require.NoError(t, err)
			d := fromYAML[appsv1.Deployment](t, string(merged))
			d.Namespace = s.name
			errs := workload.Validate(&facts.Workload{Name: d.Name, Labels: d.Labels, DeploymentSpec: d.Spec})
			assert.Equal(t, valid, len(errs) == 0, "the gate, on %s: %v", patch, errs)
			err = s.Client.Create(s.ctx, d, client.DryRunAll)
			assert.True(t, (valid && err == nil) || (!valid && apierrors.IsInvalid(err)), "the API server, on %s: %v", patch, err)
		}
	}
}

func TestLimitsAndQuotasAgreeWithTheAPIServer(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(13, 1))
	some := func(least, most int64) corev1.ResourceList {
		list := corev1.ResourceList{}
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			if random.IntN(2) == 0 {
				list[name] = *resource.NewQuantity(least+random.Int64N(most-least+1), resource.DecimalSI)
			}
		}
		return list
	}
	container := func(name string) corev1.Container {
		return corev1.Container{Name: name, Image: "i", Resources: corev1.ResourceRequirements{Requests: some(1, 5), Limits: some(5, 9)}}
	}
	refusals := 0
	const namespaces, pods = 16, 15
	for i := range namespaces {
		s := shared(t).bareSpace(t, "")
		named := metav1.ObjectMeta{Namespace: s.name, Name: "default"}
		limits := corev1.LimitRange{ObjectMeta: named, Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{
			{Type: corev1.LimitTypeContainer, Min: some(1, 2), Default: some(4, 6), Max: some(8, 9)},
			{Type: corev1.LimitTypePod, Max: some(14, 20)},
		}}}
		if i%4 == 0 {
			limits.Spec.Limits = []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer, MaxLimitRequestRatio: some(2, 4)}}
		}
		q := &corev1.ResourceQuota{ObjectMeta: named, Spec: corev1.ResourceQuotaSpec{Hard: some(10, 16)}}
		for name, value := range some(14, 20) {
			q.Spec.Hard["limits."+name] = value
		}
		// The gate gets the LimitRange as a manifest has it, without the API server's defaults.
		for _, object := range []client.Object{limits.DeepCopy(), q, &corev1.ServiceAccount{ObjectMeta: named}} {
			require.NoError(t, s.Client.Create(s.ctx, object))
		}
		require.NoError(t, s.UpdateStatus(s.ctx, q, func() {
			q.Status = corev1.ResourceQuotaStatus{Hard: q.Spec.Hard, Used: quota.Subtract(q.Spec.Hard, q.Spec.Hard)}
		}))
		for range pods {
			spec := corev1.PodSpec{Containers: []corev1.Container{container("a"), container("b")}, InitContainers: []corev1.Container{container("c")}[:random.IntN(2)]}
			pod := workload.Defaulted(&spec, []corev1.LimitRange{limits})
			unset, _ := workload.Unspecified(pod, q)
			refused := len(workload.Breaches(pod, &limits))+len(unset)+len(workload.Exceeded(q, workload.PodUsage(pod, 1))) > 0
			if refused {
				refusals++
			}
			// Admission reads both objects from caches.
			eventually(t, func() error {
				if err := s.Client.Create(s.ctx, &corev1.Pod{ObjectMeta: named, Spec: *spec.DeepCopy()}, client.DryRunAll); refused != (err != nil) {
					return errors.Join(err, fmt.Errorf("the gate's refusal is %t for %v under %v and %v", refused, spec, limits.Spec, q.Spec))
				}
				return nil
			})
		}
	}
	assert.InDelta(t, namespaces*pods/2, refusals, namespaces*pods*0.4, "both answers must be common")
}

func TestPlacementAgreesWithTheAPIServer(t *testing.T) {
	t.Parallel()
	c := testbed.New(t, testbed.Options{WithoutOLM: true, APIServerFlags: map[string]string{"enable-admission-plugins": "PodNodeSelector,PodTolerationRestriction"}})
	random := rand.New(rand.NewPCG(24, 1))
	some := func(most int, choices ...string) string {
		random.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
		return strings.Join(choices[:random.IntN(most+1)], ",")
	}
	tolerations := func(most int) string {
		return "[" + some(most, `{"key":"a","operator":"Exists"}`, `{"key":"a","operator":"Equal","value":"1","effect":"NoSchedule"}`, `{"operator":"Exists","effect":"NoExecute"}`,
			`{"operator":"Exists","effect":"NoSchedule"}`, `{"key":"b","operator":"Exists","effect":"NoExecute","tolerationSeconds":60}`, `{"key":"a","value":"1"}`) + "]"
	}
	refusals := 0
	const namespaces, pods = 40, 8
	for i := range namespaces {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("placed-", i), Annotations: map[string]string{
			workload.NodeSelectorAnnotation: some(1, "pool=a", "pool=b", "zone=1"), workload.TolerationsAnnotation: tolerations(1), workload.AllowedTolerationsAnnotation: tolerations(6),
		}}}
		require.NoError(t, c.Client.Create(t.Context(), namespace))
		install := &facts.Install{PodRules: facts.PodRules{Placement: facts.Known(workload.PlacementOf(namespace.Annotations, false, ""))}}
		for range pods {
			w := &facts.Workload{}
			w.Template.Spec = *fromYAML[corev1.PodSpec](t, fmt.Sprintf("{nodeSelector: {%s}, tolerations: %s, containers: [{name: c, image: i, resources: {requests: {%s}}}]}",
				some(1, "pool: a", "pool: b"), tolerations(2), some(1, "cpu: 1")))
			placement, admitted := &install.PodRules.Placement.Value, workload.Admitted(install, &facts.Bundle{}, w)
			refused := workload.ConflictingLabel(w.Pod(), placement) != "" || workload.ForbiddenToleration(admitted, placement) != nil

			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "pod"}, Spec: *w.Pod().DeepCopy()}
			err := c.Client.Create(t.Context(), pod, client.DryRunAll)
			require.Equal(t, err != nil, refused, "%v for %v under %v", err, w.Pod(), namespace.Annotations)
			if refused {
				refusals++
			} else {
				assert.True(t, maps.Equal(pod.Spec.NodeSelector, admitted.Spec.NodeSelector), "%v, and the gate has %v", pod.Spec.NodeSelector, admitted.Spec.NodeSelector)
			}
		}
	}
	assert.InDelta(t, namespaces*pods/2, refusals, namespaces*pods*0.4, "both answers must be common")
}
