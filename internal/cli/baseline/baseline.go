// Package baseline keeps a file of the findings that a repository has today, so that only new ones fail.
package baseline

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kyaml "sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/cli/confine"
	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/pkg/checks"
)

// File holds no line numbers and no wording, so that it stands while files are edited and the gate is upgraded.
type File struct {
	// Version is that of the format. The first one had no number.
	Version  int       `json:"version,omitempty"`
	Findings []Finding `json:"findings"`
	// UnreadableFiles are those that could not be read.
	UnreadableFiles []UnreadableFile `json:"unreadableFiles,omitempty"`
	// Unreadable is what formats before the third had: whole targets.
	Unreadable []string `json:"unreadable,omitempty"`
}

// UnreadableFile names a file of one target, or the target's folder if the fault is in no one file.
type UnreadableFile struct {
	Target string `json:"target,omitempty"`
	File   string `json:"file,omitempty"`
}

const currentVersion = 3

// wordedCulprits are the codes whose culprit could be a sentence in the first format.
var wordedCulprits = []checks.Code{checks.DependencyUnsatisfied, checks.NamespaceBlocked, checks.ResolutionFailed, checks.CheckIncomplete}

// Finding names one fault of one Subscription.
type Finding struct {
	Target       string       `json:"target,omitempty"`
	Subscription string       `json:"subscription"`
	Code         checks.Code  `json:"code"`
	Class        checks.Class `json:"class"`
	Culprit      string       `json:"culprit,omitempty"`
}

func entry(result *report.Result, f *report.Finding) Finding {
	subscription := result.Namespace + "/" + result.Name
	if result.Name == "" {
		subscription = result.File
	} else if result.Kind == extensions.ExtensionKind {
		subscription = "clusterextension/" + result.Name
	}
	return Finding{Target: result.Target, Subscription: subscription, Code: f.Code, Class: f.Class, Culprit: f.Culprit}
}

// Of returns all that fails the run.
func Of(run *report.Run) *File {
	file := &File{Version: currentVersion, Findings: []Finding{}}
	for i := range run.Results {
		for _, f := range run.Results[i].Findings {
			if f.Fails {
				file.Findings = append(file.Findings, entry(&run.Results[i], &f))
			}
		}
	}
	for _, u := range run.Unreadable {
		if entry := (UnreadableFile{u.Target, u.Path}); !slices.Contains(file.UnreadableFiles, entry) {
			file.UnreadableFiles = append(file.UnreadableFiles, entry)
		}
	}
	slices.SortFunc(file.Findings, func(a, b Finding) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	file.Findings = slices.Compact(file.Findings)
	return file
}

// Write replaces the file only once the new one is whole.
func (f *File) Write(path string) error {
	encoded, err := kyaml.Marshal(f)
	if err != nil {
		return err
	}
	const header = "# What kubectl subgate check --baseline does not fail on. Remove an entry once it is mended.\n"
	_ = os.Remove(path + ".new") // A repository may have put a link there.
	if err := os.WriteFile(path+".new", append([]byte(header), encoded...), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

const maxFileSize = 32 << 20

// Read refuses a file that is not a baseline, which would otherwise excuse nothing without a word.
func Read(path string) (*File, error) {
	opened, err := confine.OpenNamed("", path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(opened, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, maxFileSize>>20)
	}
	file := &File{}
	if err := kyaml.UnmarshalStrict(data, file); err != nil {
		return nil, fmt.Errorf("%s is not a baseline: %w", path, err)
	}
	if file.Version > currentVersion {
		return nil, fmt.Errorf("%s has the format version %d, which only a newer kubectl subgate reads", path, file.Version)
	}
	return file, nil
}

// Excuse keeps the file's findings from failing the run, unless their class has become worse, and notes the entries that are no longer needed.
func (f *File) Excuse(run *report.Run) {
	used := map[int]bool{}
	for i := range run.Results {
		result := &run.Results[i]
		for j := range result.Findings {
			found := entry(result, &result.Findings[j])
			for at, known := range f.Findings {
				if f.excuses(known, found) {
					used[at], result.Findings[j].Fails = true, false
				}
			}
		}
		if result.Failed && !slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return f.Fails }) {
			result.Failed, result.Waiver = false, "it is in the baseline"
		}
	}
	for i, u := range run.Unreadable {
		run.Unreadable[i].Fails = !slices.Contains(f.UnreadableFiles, UnreadableFile{u.Target, u.Path}) && !slices.Contains(f.Unreadable, u.Target)
	}
	if len(f.Unreadable) > 0 {
		run.Notes = append(run.Notes, "the baseline excuses any unreadable file of some targets; write it again to name only today's")
	}
	for i, known := range f.Findings {
		if !used[i] {
			run.Notes = append(run.Notes, strings.TrimSpace(fmt.Sprintf("the baseline has an entry that was not found: %s of %s %s", known.Code, known.Subscription, known.Target)))
		}
	}
}

func (f *File) excuses(known, found Finding) bool {
	asBad := known.Class.AtLeast(found.Class)
	known.Class = found.Class
	if f.Version == 0 && slices.Contains(wordedCulprits, known.Code) {
		known.Culprit = found.Culprit
	}
	return asBad && known == found
}
