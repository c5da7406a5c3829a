package text

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAQuotedNameIsOneWordToTheShell(t *testing.T) {
	assert.Equal(t, "etcd-operator.v1", Quote("etcd-operator.v1"))
	for _, name := range []string{"", "a b", "a;echo b", "$(echo a)", "`echo a`", "it's", `'; echo a; '`, `a\`, "*", "~", "#a", "$HOME", "{a,b}"} {
		out, err := exec.CommandContext(t.Context(), "sh", "-c", "printf '[%s]' "+Quote(name)).Output()
		require.NoError(t, err, name)
		assert.Equal(t, "["+name+"]", string(out))
	}
	assert.Equal(t, "'a b'", Quote("a\nb"))
}
