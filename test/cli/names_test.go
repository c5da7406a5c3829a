package cli

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARepositorysNamesStayText(t *testing.T) {
	t.Parallel()
	u := withRepository(t)
	const name = "::error::a ##vso[task.complete]b ##[error]c ##teamcity[d]\n::warning::e\r\x1b[2J\u009b\u202e`<b>]]>"
	u.write("r/"+name+"/sub.yaml", subscriptionTo(fmt.Sprintf("%q", name)))
	u.write("r/"+name+"-unreadable/kustomization.yaml", fmt.Sprintf("bases: [%q]", "ssh://127.0.0.1/"+name))
	u.write("r/source/sub.yaml", strings.Replace(subscriptionTo("stable"), "source: common", `source: "a;$(b)'"`, 1))
	// From here, a line starts with a name.
	args := append([]string{"check", "--repo", ".", "--catalog", common + "=" + u.dir + "/.catalog"}, u.offline()[2:]...)

	outputs := map[string]output{}
	for _, format := range []string{"text", "json", "junit", "sarif", "markdown"} {
		cmd := u.command(u.binary, append(args, "-o", format)...)
		cmd.Dir += "/r"
		out := u.exec(cmd, "")
		require.Equal(t, 2, out.code, "%s", out)
		assert.Contains(t, out.stdout, "task.complete", format)
		assert.NotRegexp(t, `(?m)^\s*::|##\w*\[`, out.String(), format)
		assert.False(t, strings.ContainsFunc(out.String(), func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }), "%q", out)
		outputs[format] = out
	}
	assert.Contains(t, outputs["text"].stdout, `add --catalog 'a;$(b)'\'''=IMAGE|DIR`)
	assert.NoError(t, xml.Unmarshal([]byte(outputs["junit"].stdout), new(struct{})))
	assert.Contains(t, u.results(outputs["json"])[0].Target, "##vso[task.complete]", "JSON keeps the value")
}
