package cli

import (
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/text"
)

func (o *options) printer() *report.Printer {
	return report.NewPrinter(o.streams.Out, printers.AllowsColorOutput(o.streams.Out))
}

// progress keeps one line up to date on a terminal, and writes nothing elsewhere.
type progress struct {
	mu  sync.Mutex
	out io.Writer
	// width is 0 unless out is a terminal.
	width int
}

func newProgress(out io.Writer) *progress {
	p := &progress{out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		p.width, _, _ = term.GetSize(int(file.Fd()))
		if p.width == 0 {
			p.width = 80
		}
	}
	return p
}

func (p *progress) show(step string) { p.write(text.Truncate(text.Line(step)+"...", p.width-1)) }

func (p *progress) clear() { p.write("") }

func (p *progress) write(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.width > 0 {
		_, _ = fmt.Fprint(p.out, "\r\x1b[K"+line)
	}
}
