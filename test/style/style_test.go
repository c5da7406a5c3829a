// Package style holds the rules of style that no linter has.
package style

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConditionsHideNothing(t *testing.T) {
	require.NoError(t, filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && filepath.Ext(path) == ".go" {
			assert.Empty(t, faultsIn(t, path, nil))
		}
		return err
	}))
}

func TestTheRulesThemselves(t *testing.T) {
	for statement, faults := range map[string]int{
		"if a = f(); a {}": 1, "switch f(); {}": 1, "_ = a || b && c": 1,
		"if a := f(); a {}": 0, "_ = a || (b && c)": 0,
	} {
		assert.Len(t, faultsIn(t, "p.go", []byte("package p; func _() {"+statement+"}")), faults, statement)
	}
}

// faultsIn reads the file itself if source is nil.
func faultsIn(t *testing.T, path string, source any) (faults []string) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
	require.NoError(t, err)
	for node := range ast.Preorder(file) {
		if fault := faultOf(node); fault != "" {
			faults = append(faults, files.Position(node.Pos()).String()+": "+fault)
		}
	}
	return faults
}

func faultOf(node ast.Node) string {
	var before ast.Stmt
	switch node := node.(type) {
	case *ast.IfStmt:
		before = node.Init
	case *ast.SwitchStmt:
		before = node.Init
	case *ast.BinaryExpr:
		if node.Op == token.LOR && (isAnd(node.X) || isAnd(node.Y)) {
			return "put brackets around && inside ||"
		}
	}
	if assignment, is := before.(*ast.AssignStmt); before != nil && (!is || assignment.Tok != token.DEFINE) {
		return "only a declaration may come before a condition; give this statement a line of its own"
	}
	return ""
}

func isAnd(expression ast.Expr) bool {
	binary, is := expression.(*ast.BinaryExpr)
	return is && binary.Op == token.LAND
}
