package codes

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryRowIsComplete(t *testing.T) {
	page, err := os.ReadFile("../../docs/findings.md")
	require.NoError(t, err)
	for _, row := range Table {
		require.NotContains(t, []string{row.Code, row.Class, row.When, row.Fix}, "", row.Code)
		require.Equal(t, row, Of(row.Code), "the code has two rows")
		require.Contains(t, string(page), "| `"+row.Code+"` | "+row.Class+" | "+row.When+" | "+row.Fix+" |", "run make generate")
	}
}
