package install_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

// An API server accepts only the CEL of the release before it, so that it can be rolled back.
func TestMatchConditionsCompileOnKubernetes128(t *testing.T) {
	compiler := cel.NewCompiler(environment.MustBaseEnvSet(version.MajorMinor(1, 27)))
	compile := func(expression string) *apiservercel.Error {
		return compiler.CompileCELExpression(&matchconditions.MatchCondition{Expression: expression}, cel.OptionalVariableDeclarations{HasAuthorizer: true}, environment.NewExpressions).Error
	}
	require.NotNil(t, compile("object.?spec != oldObject.?spec"), "this is no older compiler")
	conditions := 0
	for key, object := range parse(t, succeeds(t, deploy(t, "render"))) {
		if strings.Contains(key, "WebhookConfiguration") {
			for _, webhook := range typed[admissionregistrationv1.MutatingWebhookConfiguration](t, object).Webhooks {
				for _, condition := range webhook.MatchConditions {
					assert.Nil(t, compile(condition.Expression), webhook.Name)
					conditions++
				}
			}
		}
	}
	assert.Positive(t, conditions)
}
