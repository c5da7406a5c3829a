package explain

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLinesThatMatter(t *testing.T) {
	const cause = `no matches for kind "Route" in version "route.openshift.io/v1"`
	for name, c := range map[string]struct {
		log  string
		want []string
	}{
		"nothing alarming":            {"one\ntwo\n", []string{"one", "two"}},
		"a panic, without its frames": {"starting\npanic: nil map\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:9\n", []string{"panic: nil map"}},
		"JSON":                        {`{"level":"error","msg":"problem running manager","error":` + strconv.Quote(cause) + `,"stacktrace":"main.main"}`, []string{"problem running manager: " + cause}},
		"colours and CRLF":            {"\x1b[31mERROR\x1b[0m no\x1b[2J\r\n", []string{"ERROR no\ufffd[2J"}},
		"the cause comes before a noisy shutdown": {cause + "\nerror 1\nerror 2\nerror 3\nerror 4\nerror 5\n", []string{cause, "error 3", "error 4", "error 5"}},
	} {
		assert.Equal(t, c.want, linesThatMatter(c.log), name)
	}
}

func TestALogPutsOnlyNamesIntoAFix(t *testing.T) {
	kind, _ := kindOf(`User "system:serviceaccount:team:app" cannot list resource "pods; id" in API group ""`)
	assert.Nil(t, kind)
}
