package catalogd

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
)

func bundles(versions ...string) (lines string) {
	for _, v := range versions {
		lines += fmt.Sprintf(`{"schema":"olm.bundle","package":"app","name":"app.v%s","properties":[{"type":"olm.package","value":{"version":%[1]q}}]}`+"\n", v)
	}
	return lines
}

func deprecating(bundle string) string {
	return `{"schema":"olm.deprecations","package":"app","entries":[{"reference":{"schema":"olm.bundle","name":"` + bundle + `"},"message":"old"}]}` + "\n"
}

var app = bundles("1.0.0", "1.1.0", "1.2.0", "1.10.0", "2.0.0", "2.1.0") + `{"schema":"olm.package","name":"app","defaultChannel":"stable"}
{"schema":"olm.channel","package":"app","name":"stable","entries":[{"name":"app.v1.0.0"},{"name":"app.v1.1.0","replaces":"app.v1.0.0"},{"name":"app.v1.2.0","replaces":"app.v1.1.0"},{"name":"app.v1.10.0","skips":["app.v1.2.0"]}]}
{"schema":"olm.channel","package":"app","name":"fast","entries":[{"name":"app.v2.0.0","skipRange":">=1.2.0 <2.0.0"},{"name":"app.v2.1.0","replaces":"app.v2.0.0"}]}
`

func catalog(t *testing.T, name string, priority int32, lines string) Catalog {
	index, err := Read(strings.NewReader(lines), false)
	require.NoError(t, err)
	return Catalog{Index: index, Name: name, Priority: priority}
}

// endless is a catalog whose documents never end, each with a long name of its own.
type endless struct {
	strings.Reader
	count int
}

func (e *endless) Read(p []byte) (int, error) {
	if e.Len() == 0 {
		e.count++
		e.Reset(fmt.Sprintf(`{"schema":"olm.package","name":"%d%s"}`+"\n", e.count, strings.Repeat("a", 1<<20)))
	}
	return e.Reader.Read(p)
}

func TestWhatCannotBeIndexed(t *testing.T) {
	cutAt := func(at int) io.Reader {
		return io.MultiReader(strings.NewReader(app[:at]), iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	for name, c := range map[string]struct {
		reply io.Reader
		want  string
	}{
		"cut off in a document":     {cutAt(len(app) - 20), "unexpected EOF"},
		"cut off between documents": {cutAt(len(bundles("1.0.0"))), "unexpected EOF"},
		"ends in half a document":   {strings.NewReader(app[:len(app)-20]), "line 9: "},
		"not JSON":                  {strings.NewReader("<html>"), "line 1: "},
		"entries of the wrong type": {strings.NewReader(`{"schema":"olm.channel","entries":"none"}`), "line 1: "},
		"a huge document":           {strings.NewReader(strings.Repeat(" ", maxDocumentBytes+1)), "a document is over the limit of 32 MiB"},
		"a huge index":              {&endless{}, "its index is over the limit of 64 MiB"},
	} {
		index, err := Read(c.reply, false)
		require.ErrorContains(t, err, c.want, name)
		assert.Nil(t, index, name)
	}
}

func TestWhatIsIndexed(t *testing.T) {
	c := catalog(t, "main", 0, `{"schema":"example.notes","package":"notes","name":7,"properties":"none"}

{"schema":"olm.package","name":"empty"}
{"schema":"olm.bundle","package":"app","name":"app.v1","properties":[{"type":"olm.package.required","value":{"packageName":"db"}},`+
		`{"type":"olm.gvk.required","value":{"group":"db.test","kind":"Table"}},{"type":"olm.maxOpenShiftVersion","value":4.20},`+
		`{"type":"olm.constraint","value":{"failureMessage":"`+strings.Repeat("long", 1000)+`"}}]}`)
	assert.ElementsMatch(t, []string{"app", "empty"}, c.Packages())
	assert.False(t, c.Offers("empty"))
	choice, found := Find([]Catalog{c}, "app", "app.v1")
	require.True(t, found)
	assert.Equal(t, []string{"db", "Table.db.test", "an olm.constraint"}, choice.Requires())
	assert.Equal(t, "4.20", choice.MaxOpenShift())
}

func TestResolve(t *testing.T) {
	type filter = extensions.Filter
	type miss = facts.Miss
	main, stable := catalog(t, "main", 0, app), []string{"stable"}
	older := func(priority int32, more string) []Catalog {
		return []Catalog{main, catalog(t, "older", priority, bundles("0.9.0")+more)}
	}
	for name, c := range map[string]struct {
		// catalogs are main unless set, and the filter's package app.
		catalogs        []Catalog
		filter          filter
		installed, want string
		miss            *miss
	}{
		"the default channel is ignored": {want: "2.1.0"},
		"a channel":                      {filter: filter{Channels: stable}, want: "1.10.0"},
		"one of two channels exists":     {filter: filter{Channels: []string{"gone", "stable"}}, want: "1.10.0"},
		"a range":                        {filter: filter{Version: "~1.1"}, want: "1.1.0"},
		"replaces":                       {installed: "1.0.0", want: "1.1.0"},
		"skips":                          {filter: filter{Channels: stable}, installed: "1.2.0", want: "1.10.0"},
		"skipRange":                      {installed: "1.2.0", want: "2.0.0"},
		"at the head":                    {installed: "2.1.0", want: "2.1.0"},
		"SelfCertified":                  {filter: filter{Version: "1.0.0", UpgradeConstraintPolicy: "SelfCertified"}, installed: "2.1.0", want: "1.0.0"},
		"a deprecated head":              {catalogs: []Catalog{catalog(t, "main", 0, app+deprecating("app.v2.1.0"))}, want: "2.0.0"},
		"priority before version":        {catalogs: older(1, ""), want: "0.9.0"},
		"deprecation before priority":    {catalogs: older(1, deprecating("app.v0.9.0")), want: "2.1.0"},
		"only one catalog matches":       {catalogs: older(0, ""), filter: filter{Version: "<1"}, want: "0.9.0"},

		"a tie":      {catalogs: older(0, ""), miss: &miss{Cause: facts.Tied, Existing: []string{"main", "older"}}},
		"no catalog": {catalogs: []Catalog{}, miss: &miss{Cause: facts.MissedCatalog}},
		"no package": {filter: filter{PackageName: "ap"}, miss: &miss{Cause: facts.MissedPackage, Existing: []string{"app"}}},
		"no channel": {filter: filter{Channels: []string{"stabel"}}, miss: &miss{Cause: facts.MissedChannel, Existing: []string{"fast", "stable"}}},
		"no version": {
			filter: filter{Channels: []string{"fast"}, Version: "1.x"}, miss: &miss{Cause: facts.MissedVersion, Existing: []string{"2.1.0", "2.0.0"}, Elsewhere: stable},
		},
		"no edge":     {filter: filter{Version: "2.0.0"}, installed: "1.0.0", miss: &miss{Cause: facts.MissedEdge, Wanted: "2.0.0", Existing: []string{"1.1.0", "1.2.0", "2.0.0"}}},
		"a downgrade": {filter: filter{Version: "1.0.0"}, installed: "1.1.0", miss: &miss{Cause: facts.MissedEdge, Wanted: "1.0.0", Downgrade: true}},
	} {
		t.Run(name, func(t *testing.T) {
			if c.catalogs == nil {
				c.catalogs = []Catalog{main}
			}
			if c.filter.PackageName == "" {
				c.filter.PackageName = "app"
			}
			var installed extensions.Bundle
			if c.installed != "" {
				installed = extensions.Bundle{Name: "app.v" + c.installed, Version: c.installed}
			}
			choice, miss := Resolve(c.catalogs, &c.filter, installed)
			require.Equal(t, c.miss, miss)
			if miss == nil {
				assert.Equal(t, c.want, choice.Version)
			}
		})
	}
}

func TestRebuilds(t *testing.T) {
	c, filter := catalog(t, "main", 0, bundles("1.0.0", "1.0.0+10", "1.0.0+9", "0.9.0+11")), &extensions.Filter{PackageName: "app"}
	choice, miss := Resolve([]Catalog{c}, filter, extensions.Bundle{})
	require.Nil(t, miss)
	assert.Equal(t, []string{"1.0.0+10", "app.v1.0.0+9"}, []string{choice.Version, choice.OtherBuild})

	choice, miss = Resolve([]Catalog{c}, filter, extensions.Bundle{Name: "app.v1.0.0+9", Version: "1.0.0+9"})
	require.Nil(t, miss)
	assert.Equal(t, []string{"1.0.0+9", ""}, []string{choice.Version, choice.OtherBuild}, "no edge leads on")
}
