package survey

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryRoleFileIsReadWhole(t *testing.T) {
	files, err := roleFiles.ReadDir("roles")
	require.NoError(t, err)
	require.Len(t, files, 4)
	for _, file := range files {
		content, err := roleFiles.ReadFile("roles/" + file.Name())
		require.NoError(t, err)
		assert.Len(t, rolesIn(file.Name()), bytes.Count(content, []byte("\nrules:")), file.Name())
	}
}
