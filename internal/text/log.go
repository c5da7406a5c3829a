package text

import (
	"regexp"
	"strings"
)

var (
	// GitHub Actions obeys a line that starts with ::.
	lineCommand = regexp.MustCompile(`(?m)^([ \t]*):(:)`)
	// Azure Pipelines obeys ##vso[, TeamCity ##teamcity[ and GitHub Actions ##[, anywhere in a line.
	inlineCommand = regexp.MustCompile(`##\w*\[`)
)

// ForLog puts a space into whatever a CI system would take for a command in its log. s is whole lines that are already printable.
func ForLog(s string) string {
	s = lineCommand.ReplaceAllString(s, "$1: $2")
	return inlineCommand.ReplaceAllStringFunc(s, func(command string) string { return strings.TrimSuffix(command, "[") + " [" })
}

// JSONForLog is ForLog for encoded JSON, whose values it leaves as they are.
func JSONForLog(s string) string {
	return inlineCommand.ReplaceAllStringFunc(s, func(command string) string { return strings.TrimSuffix(command, "[") + `\u005b` })
}
