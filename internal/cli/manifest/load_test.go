package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	encodings "golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
)

const (
	etcd = `apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: etcd
spec:
  name: etcd
  channel: stable
  source: community
  sourceNamespace: olm
`
	etcdJSON = `{
	"apiVersion": "operators.coreos.com\/v1alpha1",
	"kind": "Subscription",
	"metadata": {"name": "etcd"},
	"spec": {"name": "etcd", "source": "community", "sourceNamespace": "olm",
		"channel": "stable"}
}
`
)

func read(content string) (*Set, error) {
	return Load(Input{Paths: []string{"-"}, Stdin: strings.NewReader(content), Namespace: "team"})
}

func edited(from, to string) string { return strings.Replace(etcd, from, to, 1) }

func indented(content, first string) string {
	return first + strings.ReplaceAll(strings.TrimSpace(content), "\n", "\n"+strings.Repeat(" ", len(first))) + "\n"
}

func utf16(t testing.TB, order encodings.Endianness, mark encodings.BOMPolicy, content string) string {
	encoded, err := encodings.UTF16(order, mark).NewEncoder().String(content)
	require.NoError(t, err)
	return encoded
}

func folder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o644))
	}
}

func described(objects []Object) []string {
	var lines []string
	for _, o := range objects {
		lines = append(lines, fmt.Sprintf("%s %s %s/%s", o.Location, o.GetObjectKind().GroupVersionKind().Kind, o.GetNamespace(), o.GetName()))
	}
	return lines
}

func TestFormsOfOneSubscription(t *testing.T) {
	crlf := strings.ReplaceAll(etcd, "\n", "\r\n")
	for name, form := range map[string]struct {
		content     string
		channelLine int
	}{
		"plain":                 {etcd, 7},
		"CRLF":                  {crlf, 7},
		"CR":                    {strings.ReplaceAll(etcd, "\n", "\r"), 7},
		"BOM":                   {"\ufeff" + etcd, 7},
		"BOM after a separator": {"a: b\n---\n\ufeff" + etcd, 9},
		"UTF-16 LE":             {utf16(t, encodings.LittleEndian, encodings.UseBOM, crlf), 7},
		"UTF-16 BE":             {utf16(t, encodings.BigEndian, encodings.UseBOM, etcd), 7},
		"Latin-1 comment":       {"# Zo\xeb\n" + etcd, 8},
		"empty documents":       {"---\n# nothing\n--- # here\n\n---\nnull\n---\n" + etcd + "...\n---\n", 14},
		"directive":             {"%YAML 1.2\n---\n" + etcd, 9},
		"JSON":                  {etcdJSON, 6},
		"JSON stream":           {"{\"kind\": \"Pod\"}\n" + etcdJSON, 7},
		"JSON array":            {"[\n" + etcdJSON + "]", 7},
		"JSON among YAML":       {"{\"a\": 1}\n---\n" + etcd, 9},
		"List":                  {"apiVersion: v1\nkind: List\nitems:\n" + indented(etcd, "- "), 10},
		"typed list": {"apiVersion: operators.coreos.com/v1alpha1\nkind: SubscriptionList\nitems:\n" +
			indented(etcd[strings.Index(etcd, "metadata"):], "- "), 8},
		"export":              {edited("  name: etcd\n", "  name: etcd\n  uid: abc\n  creationTimestamp: null\n") + "status:\n  installedCSV: etcd.v1\n  novel: 1\n", 9},
		"anchors and a merge": {strings.Replace(edited("name: etcd", "name: &n etcd"), "  name: etcd", "  <<: {name: *n}", 1), 7},
		"among other kinds": {"apiVersion: apps.open-cluster-management.io/v1\nkind: Subscription\nspec: {channel: 1}\n---\n" +
			"apiVersion: operators.coreos.com/v1\nkind: Operator\n---\n" + etcd, 14},
		"braces in a rule": {etcd + "---\nkind: PrometheusRule\nsummary: '{{ $labels.pod }}'\n", 7},
		"given twice":      {etcd + "---\n" + etcd, 7},
	} {
		t.Run(name, func(t *testing.T) {
			set, err := read(form.content)
			require.NoError(t, err)
			require.Len(t, set.Objects, 1)
			sub := set.Subscriptions()[0].Object.(*operators.Subscription)
			assert.Equal(t, operators.SubscriptionSpec{Package: "etcd", Channel: "stable", CatalogSource: "community", CatalogSourceNamespace: "olm"}, *sub.Spec)
			assert.Equal(t, "team", sub.Namespace)
			assert.Zero(t, sub.Status)
			assert.Zero(t, sub.UID)
			assert.Equal(t, Location{Stdin, form.channelLine}, set.Objects[0].Field("channel"))
			assert.Empty(t, set.Notes)
		})
	}
}

func TestFaultsGiveFileLineAndCause(t *testing.T) {
	for name, fault := range map[string]struct{ content, want string }{
		"number":            {edited("stable", "4.10"), `:7: spec.channel must be a string, but unquoted 4.10 is a number; write "4.10"`},
		"YAML 1.1 boolean":  {"apiVersion: subgate.io/v1alpha1\nkind: GatePolicy\nmetadata: {name: cluster}\nspec:\n  mode: off\n", `:5: spec.mode must be a string, but unquoted off is a boolean; write "off"`},
		"number in a list":  {etcd + "  config:\n    env:\n    - name: PORT\n      value: 80\n", `:13: spec.config.env[0].value must be a string`},
		"list for a string": {edited("stable", "[stable]"), `:7: spec.channel must be a string, not a list`},
		"misspelt field":    {edited("channel", "chanel"), `:7: unknown field "spec.chanel"; did you mean "channel"?`},
		"wrong case":        {edited("sourceNamespace", "sourcenamespace"), `:9: unknown field "spec.sourcenamespace"; did you mean "sourceNamespace"?`},
		"wrong indentation": {etcd + "startingCSV: x\n", `:10: unknown field "startingCSV"; indent it under spec`},
		"missing field":     {edited("  source: community\n", ""), `:5: this Subscription has no spec.source`},
		"no spec":           {etcd[:strings.Index(etcd, "spec")], `:1: this Subscription has no spec`},
		"no name":           {edited("  name: etcd\n", "  namespace: a\n"), `:3: this Subscription has no metadata.name`},
		"bad name":          {edited("name: etcd", "name: My_Etcd"), `:4: metadata.name "My_Etcd" is not a valid name`},
		"bare template":     {"a: b\n---\n" + edited("stable", "{{ .Values.channel }}"), `:9: unrendered template {{ .Values.channel }}`},
		"template block":    {"{{- if .Values.on }}\n" + etcd + "{{- end }}\n", `:1: unrendered template {{- if .Values.on }}`},
		"quoted template":   {edited("stable", `"{{ .Values.channel }}"`), `:7: spec.channel holds the unrendered template {{ .Values.channel }}`},
		"variable":          {edited("olm", "${CATALOGS}"), `:9: spec.sourceNamespace holds the unrendered template ${CATALOGS}`},
		"oc template":       {"apiVersion: template.openshift.io/v1\nkind: Template\nobjects:\n" + indented(etcd, "- "), `:1: unrendered template with a Subscription`},
		"wrong version":     {edited("v1alpha1", "v1"), `:1: apiVersion "operators.coreos.com/v1" has no kind Subscription; use operators.coreos.com/v1alpha1`},
		"misspelt group":    {edited("operators.", "operator."), `:1: apiVersion "operator.coreos.com/v1alpha1" has no kind`},
		"misspelt kind":     {edited("Subscription", "Subscripton"), `:2: operators.coreos.com has no kind "Subscripton"; did you mean "Subscription"?`},
		"no apiVersion":     {edited("apiVersion", "apiversion"), `:1: this Subscription has no apiVersion`},
		"no kind":           {edited("kind: Subscription\n", ""), `:1: this object has no kind`},
		"no separator":      {etcd + "apiVersion: v1\nkind: Namespace\n", `:11: a second object starts near here`},
		"after the end":     {"a: b\n...\n" + etcd, `not valid YAML`},
		"tab":               {edited("  name: etcd", "\tname: etcd"), `:4: not valid YAML or JSON: found character that cannot start any token (YAML is indented with spaces, not tabs)`},
		"unknown kind":      {edited("Subscription", "Ｓｕｂ"), `:2: operators.coreos.com has no kind "Ｓｕｂ"`},
		"no-break space":    {edited("kind: ", "kind:\u00a0"), `(it has a no-break space`},
		"Markdown":          {"```yaml\n" + etcd + "```\n", `(it has a Markdown fence)`},
		"JSON comment":      {"// etcd\n" + etcdJSON, `(JSON has no comments)`},
		"merge conflict":    {edited("  channel", "<<<<<<< HEAD\n  channel"), `:7: unresolved merge conflict`},
		"cut JSON":          {etcdJSON[:90], `not valid YAML or JSON`},
		"UTF-16, no mark":   {utf16(t, encodings.LittleEndian, encodings.IgnoreBOM, etcd), `: holds NUL bytes`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read(fault.content)
			require.ErrorContains(t, err, fault.want)
			assert.Len(t, err, 1)
			assert.True(t, strings.HasPrefix(err.Error(), Stdin), err)
		})
	}
}

func TestEveryFaultIsReported(t *testing.T) {
	_, err := read(edited("stable", "4.10") + "---\na: [\n---\n" + edited("channel", "chanel"))
	require.Error(t, err)
	assert.Len(t, err, 3)
}

func aliasBomb() string {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	return bomb
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestLimits(t *testing.T) {
	for name, content := range map[string]string{
		"many values":  aliasBomb(),
		"many bytes":   "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 40) + "]\n",
		"holds itself": "a: &a [*a]\n",
		"in a policy":  "apiVersion: " + policyGroup + "/v1\nkind: ConfigurationPolicy\nspec:\n  object-templates-raw: |\n" + indented(aliasBomb(), "    "),
	} {
		_, err := read(content)
		assert.ErrorContains(t, err, "YAML alias limit", name)
	}
	_, err := read(strings.Repeat("---\n", maxDocuments+2))
	assert.ErrorContains(t, err, "limit of 100000 documents")
	_, err = read("[" + strings.Repeat("1,", maxValues) + "1]")
	assert.ErrorContains(t, err, "limit of 2000000 lines and list items")
	_, err = Load(Input{Paths: []string{"-"}, Stdin: endless{}})
	assert.ErrorContains(t, err, "manifest file size limit of 32 MiB")
}

func TestFolder(t *testing.T) {
	folder(t, map[string]string{
		"app/etcd.YML": etcd, "app/README.md": "# {{", "app/values.yaml": "replicas: 2\n", "app/tsconfig.json": "{ // note\n\"a\": [}",
		"app/kustomization.yaml": "resources: [etcd.YML]\n", "app/..data/etcd.yaml": edited("name: etcd", "name: hidden"),
		"app/more/vault.json": strings.Replace(etcdJSON, "etcd", "vault", 1),
	})
	set, err := Load(Input{Paths: []string{"app/"}, Namespace: "team"})
	require.NoError(t, err)
	assert.Equal(t, []string{"app/etcd.YML:1 Subscription team/etcd"}, described(set.Objects))
	notes := Problems(set.Notes).Error()
	assert.Contains(t, notes, "app/kustomization.yaml: not built")
	assert.Regexp(t, `app/tsconfig.json:\d: left out`, notes)
	assert.Contains(t, notes, "app: its subfolders were not read; -R reads them")

	set, err = Load(Input{Paths: []string{"app"}, Recursive: true, Namespace: "team"})
	require.NoError(t, err)
	assert.Equal(t, []string{"app/etcd.YML:1 Subscription team/etcd", "app/more/vault.json:1 Subscription team/vault"}, described(set.Objects))

	_, err = Load(Input{Paths: []string{"app/tsconfig.json", "absent.yaml"}})
	assert.ErrorContains(t, err, "app/tsconfig.json:")
	assert.ErrorContains(t, err, "absent.yaml: no such file")

	require.NoError(t, os.WriteFile("app/broken.yaml", []byte(etcd+" a: [\n"), 0o644))
	_, err = Load(Input{Paths: []string{"app"}, Namespace: "team"})
	assert.ErrorContains(t, err, "app/broken.yaml:")
}

func TestSecrets(t *testing.T) {
	const head = "---\napiVersion: v1\nkind: Secret\ntype: kubernetes.io/dockerconfigjson\n"
	set, err := read(head + "metadata: {name: pull}\nstringData: {.dockerconfigjson: '{}'}\n" +
		head + "metadata: {name: sealed}\ndata: {.dockerconfigjson: 'ENC[hunter2]'}\nsops: {version: '3'}\n" +
		head + "metadata: {name: numeric}\nstringData: {.dockerconfigjson: 20240101}\n" +
		"---\napiVersion: v1\nkind: Secret\nmetadata: {name: other}\ndata: {a: '!'}\n")
	require.NoError(t, err)
	require.Len(t, set.Objects, 2)
	assert.Equal(t, map[string][]byte{"a": {}}, set.Objects[1].Object.(*corev1.Secret).Data, "only the keys of any other Secret are kept")
	assert.Equal(t, "{}", string(set.Objects[0].Object.(*corev1.Secret).Data[corev1.DockerConfigJsonKey]))
	require.Len(t, set.Notes, 2)
	assert.Equal(t, "this Secret was left out: it is encrypted", set.Notes[0].Message)
	assert.NotContains(t, set.Notes[1].Message, "20240101")
}

func TestOpenClusterManagement(t *testing.T) {
	set, err := Load(Input{Paths: []string{"testdata/policies.yaml"}, Namespace: "team"})
	require.NoError(t, err)
	require.Equal(t, []string{
		"testdata/policies.yaml:18 Subscription payments/etcd",
		"testdata/policies.yaml:34 Subscription payments/old-etcd",
		"testdata/policies.yaml:39 Subscription payments/by-hub",
		"testdata/policies.yaml:55 Subscription quay/quay-operator",
		"testdata/policies.yaml:52 OperatorGroup quay/quay-operator",
		"testdata/policies.yaml:66 Subscription logs/raw",
	}, described(set.Objects))
	assert.Equal(t, Delete, set.Objects[1].Intent)
	assert.True(t, set.Objects[3].AnySource)
	assert.Equal(t, 58, set.Objects[3].Field("channel").Line)
	assert.Equal(t, CreateIfNone, set.Objects[4].Intent)
	assert.Len(t, set.Subscriptions(), 4)
	assert.Equal(t, []string{"spec.channel"}, set.Objects[2].Unknown)
}

func TestKustomization(t *testing.T) {
	patch := "resources: [../base]\nnamespace: prod\nnamePrefix: p-\npatches:\n- target: {kind: Subscription}\n  patch: '- {op: replace, path: /spec/channel, value: fast}'\n"
	folder(t, map[string]string{
		"base/kustomization.yaml": "resources: [all.yaml]\n", "base/all.yaml": "# etcd\n" + etcd, "prod/kustomization.yaml": patch,
		"number/kustomization.yaml": "resources: [a.yaml]\n", "number/a.yaml": edited("stable", "4.10"),
		"bomb/kustomization.yaml": "resources: [a.yaml]\n", "bomb/a.yaml": etcd + aliasBomb(),
		"outer/kustomization.yaml": "resources: [../middle]\n", "middle/kustomization.yaml": "resources: [../inner]\n", "inner/kustomization.yaml": "resources: [gone.yaml]\n",
	})
	set, err := Load(Input{Builds: []Build{{Dir: "prod"}}, Namespace: "team"})
	require.NoError(t, err)
	require.Equal(t, []string{"base/all.yaml:2 Subscription prod/p-etcd"}, described(set.Objects))
	sub := set.Objects[0]
	assert.Equal(t, "fast", sub.Object.(*operators.Subscription).Spec.Channel)
	assert.Empty(t, sub.GetAnnotations())
	assert.Equal(t, 9, sub.Field("source").Line)
	assert.Equal(t, 2, sub.Field("channel").Line, "a patched field must not point at the line that it replaced")

	for dir, want := range map[string]string{
		"number": `number/a.yaml:7: spec.channel must be a string, but unquoted 4.10 is a number`,
		"bomb":   "YAML alias limit",
		".":      "kustomize: unable to find one of",
	} {
		_, err = Load(Input{Builds: []Build{{Dir: dir}}, Namespace: "team"})
		assert.ErrorContains(t, err, want)
	}

	_, err = Load(Input{Builds: []Build{{Dir: "outer"}}, Namespace: "team"})
	assert.Regexp(t, `^outer: kustomize: in '[^']*inner': .*gone\.yaml`, err)
}

func FuzzLoad(f *testing.F) {
	for _, name := range []string{"testdata/install.yaml", "testdata/policies.yaml"} {
		content, err := os.ReadFile(name)
		require.NoError(f, err)
		f.Add(string(content))
	}
	for _, seed := range []string{etcd, etcdJSON, aliasBomb(), "a: &a [*a]", "\xff\xfea\x00", "---\n...\n%", edited("channel", `"\e[2J\n"`), edited("spec:", "spec: null\nx:")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		set, err := read(content)
		if err != nil {
			require.False(t, strings.ContainsFunc(err.Error(), func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }), "%q", err)
			return
		}
		for _, object := range set.Subscriptions() {
			require.NotNil(t, object.Object.(*operators.Subscription).Spec)
			require.NotEmpty(t, object.GetName())
			require.NotEmpty(t, object.GetNamespace())
			require.Positive(t, object.Location.Line)
		}
	})
}
