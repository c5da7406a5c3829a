package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/subgate/subgate/internal/text"
)

// GitHub takes 65,536 characters in a comment. Each of the six parts gets a share.
const markdownTableBytes, markdownListBytes = 36_000, 5_000

// WriteMarkdown writes a summary for a pull request: the findings that fail first, then the others, then what was not checked.
func (r *Run) WriteMarkdown(out io.Writer) error {
	var failing, other []string
	for i, faults := range r.faults() {
		for _, f := range faults {
			result := &r.Results[i]
			rows, fails := &other, "no"
			if f.Fails {
				rows, fails = &failing, "**yes**"
			}
			*rows = append(*rows, fmt.Sprintf("| %s | %s | %s (%s) | %s | %s | %s |",
				fails, code(strings.TrimSuffix(result.title()+", "+f.reach(), ", ")), f.Code, f.Class, code(f.Summary), code(f.Fix), code(result.locate(f.Finding).String())))
		}
	}
	var page strings.Builder
	page.WriteString("### subgate\n\n")
	if len(r.Results) == 0 {
		page.WriteString("No Subscription found, so nothing was checked.\n")
	} else {
		counts, ending := totals(r)
		fmt.Fprintf(&page, "%s **%s**\n", counts, ending.text)
	}
	if rows := append(failing, other...); len(rows) > 0 {
		page.WriteString("\n| Fails | Subscription | Finding | Cause | Fix | Where |\n|---|---|---|---|---|---|\n" + upTo(markdownTableBytes, rows))
	}
	for _, list := range []struct {
		title string
		items []string
	}{{"Could not be read", r.unreadableLines()}, {"Not checked", skippedChecks(r.Results)}, {"Skipped", r.SkippedTargets}, {"Notes", r.Notes}} {
		var lines []string
		for _, item := range list.items {
			lines = append(lines, "- "+code(item))
		}
		if len(lines) > 0 {
			fmt.Fprintf(&page, "\n<details><summary>%s (%d)</summary>\n\n%s\n</details>\n", list.title, len(lines), upTo(markdownListBytes, lines))
		}
	}
	if coverage := r.coverageLines(); coverage != nil {
		var files []string
		for _, file := range coverage[1:] {
			files = append(files, "- "+code(file))
		}
		fmt.Fprintf(&page, "\n%s\n%s", coverage[0], upTo(markdownListBytes, files))
	}
	_, err := io.WriteString(out, text.ForLog(page.String()))
	return err
}

// A backtick becomes a letter that looks like it. A quote in its place would undo the quoting of a fix's command.
var leavesCode = strings.NewReplacer("`", "ˋ", "|", "¦")

// code keeps text from becoming markup, a link or a mention of someone.
func code(s string) string {
	s = leavesCode.Replace(text.Line(s))
	if s == "" {
		return ""
	}
	return "`" + s + "`"
}

func upTo(limit int, lines []string) string {
	var kept strings.Builder
	for i, line := range lines {
		if kept.Len()+len(line) > limit {
			return fmt.Sprintf("%s\nAnd %d more; `-o json` has them all.\n", kept.String(), len(lines)-i)
		}
		kept.WriteString(line + "\n")
	}
	return kept.String()
}
