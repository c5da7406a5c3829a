package text

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:][A-Za-z0-9_./:@=-]*$`)

// Quote returns s as one word of a POSIX shell command, so that a fix can be pasted whatever the names in it hold.
// A valid Kubernetes name stays as it is.
func Quote(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(Line(s), "'", `'\''`) + "'"
}
