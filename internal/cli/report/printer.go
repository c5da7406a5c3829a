package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/subgate/subgate/internal/text"
)

// Printer writes lines for people. Its formats are trusted, and whatever fills them is made printable first.
type Printer struct {
	out    io.Writer
	colour bool
	err    error
}

// NewPrinter returns a Printer that uses colour only when told to.
func NewPrinter(out io.Writer, colour bool) *Printer { return &Printer{out: out, colour: colour} }

// Err returns the first error in writing.
func (p *Printer) Err() error { return p.err }

// styled is text with a terminal's graphic rendition.
type styled struct{ text, code string }

const (
	bold   = "1"
	faint  = "2"
	red    = "1;31"
	green  = "32"
	yellow = "33"
	purple = "35"
	cyan   = "36"
)

var verdictColours = map[string]string{"pass": green, "advisory": cyan, "unverified": purple, "waiting": yellow, "broken": red, Exempt: faint}

func (p *Printer) render(arg any) string {
	s, ok := arg.(styled)
	if !ok {
		return text.Line(fmt.Sprint(arg))
	}
	if !p.colour || s.code == "" {
		return text.Line(s.text)
	}
	return "\x1b[" + s.code + "m" + text.Line(s.text) + "\x1b[0m"
}

// Line writes one line. Every verb in format is %s.
func (p *Printer) Line(format string, args ...any) {
	rendered := make([]any, len(args))
	for i, arg := range args {
		rendered[i] = p.render(arg)
	}
	p.write(fmt.Sprintf(format, rendered...))
}

func (p *Printer) write(line string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.out, text.ForLog(strings.TrimRight(line, " "))+"\n")
	}
}

// table aligns its columns itself, because tabwriter would count colour codes as width.
func (p *Printer) table(indent string, rows [][]styled) {
	width := func(cell styled) int { return utf8.RuneCountInString(text.Line(cell.text)) }
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(cell))
		}
	}
	for _, row := range rows {
		line := indent
		for i, cell := range row {
			line += p.render(cell) + strings.Repeat(" ", widths[i]-width(cell)+3)
		}
		p.write(line)
	}
}

func plain(cells ...string) []styled {
	row := make([]styled, len(cells))
	for i, cell := range cells {
		row[i] = styled{text: cell}
	}
	return row
}

// JSON writes v indented.
func JSON(out io.Writer, v any) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := io.WriteString(out, text.JSONForLog(printable(encoded.String())))
	return err
}

// printable keeps lines and spaces, and replaces whatever else a terminal could act on.
// JSON and XML encoders let some of that through, such as the one-byte form of an escape sequence.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, s)
}
