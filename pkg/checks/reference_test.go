package checks

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func declaredCodes(t *testing.T) (codes []Code) {
	file, err := parser.ParseFile(token.NewFileSet(), "codes.go", nil, 0)
	require.NoError(t, err)
	for node := range ast.Preorder(file) {
		if literal, ok := node.(*ast.BasicLit); ok {
			code, err := strconv.Unquote(literal.Value)
			require.NoError(t, err)
			codes = append(codes, Code(code))
		}
	}
	return codes
}

func TestEveryCodeHasAFixAndADocsEntry(t *testing.T) {
	page, err := os.ReadFile("../../docs/findings.md")
	require.NoError(t, err)
	var described []Code
	for _, d := range Describe() {
		described = append(described, d.Code)
		require.NotEmpty(t, d.When, d.Code)
		require.NotEmpty(t, d.Fix, d.Code)
		require.Contains(t, string(page), "| `"+string(d.Code)+"` | "+d.Class+" | "+d.When+" | "+d.Fix+" |", "run make generate")
	}
	require.ElementsMatch(t, declaredCodes(t), described)
}
