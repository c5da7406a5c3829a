package report

import (
	"cmp"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/version"
	"github.com/subgate/subgate/pkg/checks"
)

const homePage = "https://github.com/subgate/subgate"

// The part of SARIF 2.1.0 that code scanning tools read.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name           string      `json:"name"`
		Version        string      `json:"version"`
		InformationURI string      `json:"informationUri"`
		Rules          []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID      string `json:"id"`
		HelpURI string `json:"helpUri"`
	}
	sarifInvocation struct {
		Successful    bool                `json:"executionSuccessful"`
		Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotification struct {
		Level   string       `json:"level"`
		Message sarifMessage `json:"message"`
	}
	sarifMessage struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		RuleID     string            `json:"ruleId"`
		RuleIndex  int               `json:"ruleIndex"`
		Level      string            `json:"level"`
		Message    sarifMessage      `json:"message"`
		Locations  []sarifLocation   `json:"locations"`
		Related    []sarifLocation   `json:"relatedLocations,omitempty"`
		Properties map[string]string `json:"properties"`
	}
	sarifLocation struct {
		Physical *sarifPhysical `json:"physicalLocation,omitempty"`
		Logical  []sarifLogical `json:"logicalLocations,omitempty"`
	}
	sarifPhysical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region,omitzero"`
	}
	sarifLogical struct {
		Name string `json:"fullyQualifiedName"`
		Kind string `json:"kind"`
	}
)

// WriteSARIF writes one result a fault. What was not checked goes in the invocation's notifications.
func (r *Run) WriteSARIF(out io.Writer) error {
	run := sarifRun{Results: []sarifResult{}}
	driver := sarifDriver{Name: "subgate", Version: version.String(), InformationURI: homePage, Rules: []sarifRule{}}
	for i, faults := range r.faults() {
		for _, f := range faults {
			result := &r.Results[i]
			rule := sarifRule{ID: string(f.Code), HelpURI: homePage + "/blob/main/docs/findings.md#codes"}
			if !slices.Contains(driver.Rules, rule) {
				driver.Rules = append(driver.Rules, rule)
			}
			message := result.title() + ": " + f.String()
			if f.Detail != "" {
				message += " (" + f.Detail + ")"
			}
			if len(f.others) > 0 {
				message += "; also " + f.reach()
			}
			var related []sarifLocation
			for _, at := range f.places {
				related = append(related, sarifLocation{Physical: physical(at, "")})
			}
			run.Results = append(run.Results, sarifResult{
				Related: related,
				RuleID:  rule.ID, RuleIndex: slices.Index(driver.Rules, rule), Level: sarifLevel(f.Finding), Message: sarifText(message),
				Locations:  []sarifLocation{{physical(result.locate(f.Finding), "cluster/"+result.subject()), []sarifLogical{{text.Line(result.subject()), "resource"}}}},
				Properties: map[string]string{"class": string(f.Class)},
			})
		}
	}

	invocation := sarifInvocation{Successful: true}
	notify := func(level, message string) {
		invocation.Notifications = append(invocation.Notifications, sarifNotification{level, sarifText(message)})
	}
	if len(r.Results) == 0 {
		notify("warning", "no Subscription found")
	}
	for _, skipped := range skippedChecks(r.Results) {
		notify("warning", "not checked: "+skipped)
	}
	for _, line := range r.unreadableLines() {
		notify("error", line)
	}
	for _, note := range slices.Concat(r.Notes, r.SkippedTargets, r.coverageLines()) {
		notify("note", note)
	}
	run.Tool.Driver, run.Invocations = driver, []sarifInvocation{invocation}
	return JSON(out, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

func sarifLevel(f Finding) string {
	switch {
	case f.Fails:
		return "error"
	case f.Class == checks.Advisory:
		return "note"
	default:
		return "warning"
	}
}

// In a SARIF message, [text](target) is a link.
var noLinks = strings.NewReplacer("](", "] (")

func sarifText(s string) sarifMessage { return sarifMessage{noLinks.Replace(text.Line(s))} }

// physical makes up a path for what has no file, since GitHub refuses a log in which any result lacks one.
func physical(at manifest.Location, otherwise string) *sarifPhysical {
	at.File = cmp.Or(at.File, otherwise)
	location := &sarifPhysical{}
	location.Artifact.URI, location.Region.StartLine = fileURI(at.File), at.Line
	return location
}

// fileURI is relative to the working directory where it can be, which is how code scanning matches files.
func fileURI(path string) string {
	if path == manifest.Stdin {
		return "stdin"
	}
	if !filepath.IsAbs(path) {
		return (&url.URL{Path: filepath.ToSlash(path)}).String()
	}
	if dir, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
			return fileURI(relative)
		}
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}
