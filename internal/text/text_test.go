package text

import (
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestLine(t *testing.T) {
	for in, want := range map[string]string{
		"plain é 日本":         "plain é 日本",
		" a\r\n\tb\u2028c ":  "a b c",
		"\x1b[31mred\x00":    "\ufffd[31mred\ufffd",
		"\u009b2J \u202eabc": "\ufffd2J \ufffdabc",
		"bad \xff byte":      "bad \ufffd byte",
	} {
		require.Equal(t, want, Line(in))
	}
}

func FuzzLine(f *testing.F) {
	f.Add("a\nb\x1b]0;title\a\xc3", 5)
	f.Fuzz(func(t *testing.T, s string, limit int) {
		line := Truncate(Line(s), limit)
		require.True(t, utf8.ValidString(line))
		require.LessOrEqual(t, utf8.RuneCountInString(line), max(limit, 0))
		for _, r := range line {
			require.True(t, unicode.IsPrint(r), "%q", r)
		}
	})
}

func TestTruncateAndList(t *testing.T) {
	require.Equal(t, "日本語です", Truncate("日本語です", 5))
	require.Equal(t, "日...", Truncate("日本語です", 4))
	require.Equal(t, "a, b", List([]string{"a", "b"}, 2))
	require.Equal(t, "a and 2 more", List([]string{"a", "b", "c"}, 1))
}

func TestNearest(t *testing.T) {
	for _, test := range []struct {
		name, first string
		likely      bool
	}{
		{"stabel", "stable", true},
		{"aplha", "alpha", true},
		{"Stable", "stable", true},
		{"etcd", "etcd-operator", true},
		{"candidate", "stable", false},
	} {
		sorted, likely := Nearest(test.name, []string{"alpha", "etcd-operator", "stable"})
		require.Equal(t, test.likely, likely, test.name)
		if likely {
			require.Equal(t, test.first, sorted[0])
		}
	}
}
