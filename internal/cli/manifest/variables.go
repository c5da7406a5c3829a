package manifest

import (
	"regexp"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
)

// Variables are Flux's. Complete says that the cluster has no more of them.
type Variables struct {
	Values   map[string]string
	Complete bool
}

var variableUse = regexp.MustCompile(`\$?\$\{([_[:alpha:]]\w*)(:?[=-])?`)

// substitute leaves a variable as it is written if the repository does not give its value.
func (v *Variables) substitute(text string) (string, error) {
	text = variableUse.ReplaceAllStringFunc(text, func(use string) string {
		parts := variableUse.FindStringSubmatch(use)
		if _, set := v.Values[parts[1]]; set || strings.HasPrefix(use, "$$") || (v.Complete && parts[2] != "") {
			return use
		}
		return "$" + use
	})
	return envsubst.Eval(text, func(name string) (string, bool) { return strings.ReplaceAll(v.Values[name], "\n", ""), true })
}
