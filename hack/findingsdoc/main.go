// Command findingsdoc writes the reference page of finding codes to the file that it is given.
package main

import (
	"bytes"
	_ "embed"
	"log"
	"os"
	"text/template"

	"github.com/subgate/subgate/pkg/checks"
)

//go:embed findings.md.tmpl
var page string

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: findingsdoc FILE")
	}
	var out bytes.Buffer
	if err := template.Must(template.New("findings").Parse(page)).Execute(&out, checks.Describe()); err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(os.Args[1], out.Bytes(), 0o644); err != nil {
		log.Fatal(err)
	}
}
