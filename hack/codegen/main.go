// Command codegen writes what follows from the table of finding codes. Run it from the top of the checkout.
package main

import (
	"bytes"
	"embed"
	"errors"
	"go/format"
	"log"
	"os"
	"regexp"
	"strings"
	"text/template"

	"github.com/subgate/subgate/internal/codes"
)

//go:embed *.tmpl
var templates embed.FS

func main() {
	if err := errors.Join(writeConstants(), writeDocs(), writeSchemaRule()); err != nil {
		log.Fatal(err)
	}
}

func render(name string) ([]byte, error) {
	var out bytes.Buffer
	err := template.Must(template.ParseFS(templates, name)).Execute(&out, codes.Table)
	return out.Bytes(), err
}

func writeConstants() error {
	source, err := render("codes.go.tmpl")
	if err == nil {
		source, err = format.Source(source)
	}
	if err != nil {
		return err
	}
	return os.WriteFile("pkg/checks/codes.go", source, 0o644)
}

func writeDocs() error {
	page, err := render("findings.md.tmpl")
	if err != nil {
		return err
	}
	return os.WriteFile("docs/findings.md", page, 0o644)
}

var codeList = regexp.MustCompile(`code in \[[^]]*]`)

// writeSchemaRule edits the marker from which controller-gen makes the rule on spec.actions.
func writeSchemaRule() error {
	const path = "api/v1alpha1/gatepolicy.go"
	source, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var quoted []string
	for _, row := range codes.Table {
		quoted = append(quoted, "'"+row.Code+"'")
	}
	return os.WriteFile(path, codeList.ReplaceAllLiteral(source, []byte("code in ["+strings.Join(quoted, ",")+"]")), 0o644)
}
