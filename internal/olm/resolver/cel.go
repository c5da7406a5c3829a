package resolver

import (
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/checker"
	"github.com/operator-framework/api/pkg/constraints"
)

const (
	// maxRuleCost is in CEL's own units, of roughly one operation. It admits three nested loops over the properties.
	maxRuleCost = 10_000_000
	// assumedSize stands for the length of every list and string that comes from a bundle.
	assumedSize = 40
)

// costEnvironment declares what OLM's environment does, which OLM gives no way to estimate with.
var costEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable(constraints.PropertiesKey, cel.ListType(cel.MapType(cel.StringType, cel.AnyType))),
		cel.Function("semver_compare", cel.Overload("semver_compare", []*cel.Type{cel.AnyType, cel.AnyType}, cel.IntType)),
	)
})

// checkCost aborts the resolution over a rule that could run for hours, since nothing can interrupt one evaluation.
func checkCost(rule string) {
	env, err := costEnvironment()
	if err != nil {
		panic(abort{err})
	}
	ast, issues := env.Compile(rule)
	if issues.Err() != nil {
		return // OLM will refuse it
	}
	if cost, err := env.EstimateCost(ast, sizeGuess{}); err != nil || cost.Max > maxRuleCost {
		panic(abort{overLimit("a CEL constraint may cost %d", maxRuleCost)})
	}
}

type sizeGuess struct{}

func (sizeGuess) EstimateSize(checker.AstNode) *checker.SizeEstimate {
	return &checker.SizeEstimate{Max: assumedSize}
}

func (sizeGuess) EstimateCallCost(string, string, *checker.AstNode, []checker.AstNode) *checker.CallEstimate {
	return nil
}
