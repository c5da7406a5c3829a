// Package remote downloads what a repository refers to: Git commits, Helm charts and single files. It speaks only HTTPS,
// sends no credentials that the repository could choose a receiver for, and works in a process of its own.
package remote

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/subgate/subgate/internal/cli/confine"
)

// Kind is how a Source is fetched.
type Kind uint8

// The kinds.
const (
	Git Kind = iota
	Chart
	File
)

// Source is one thing to download.
type Source struct {
	Kind Kind
	// URL is a Git repository, a chart repository (also oci://), or the file.
	URL string
	// Name is the chart's.
	Name string
	// Version is a branch, tag or commit, or a chart's version or range. Empty means the default branch, or the newest.
	Version string
}

func (s Source) String() string {
	return strings.TrimSpace(strings.Join([]string{s.URL, s.Name, s.Version}, " "))
}

// FileName is the only file in the folder of a File.
const FileName = "file"

// Download is the folder that holds a Source, or why there is none.
type Download struct{ Dir, Problem string }

// Downloads are those of one command.
type Downloads map[Source]Download

func (d Downloads) holding(file string) (source Source, name string, found bool) {
	for source, download := range d {
		if name, err := filepath.Rel(download.Dir, file); download.Dir != "" && err == nil && filepath.IsLocal(name) {
			return source, name, true
		}
	}
	return Source{}, "", false
}

// RootOf returns the download that holds a file, or else the repository.
func (d Downloads) RootOf(file string, repository confine.Root) confine.Root {
	if source, _, found := d.holding(file); found {
		return confine.Root(d[source].Dir)
	}
	return repository
}

// Shown names a downloaded file by where it came from.
func (d Downloads) Shown(file string) (name string, downloaded bool) {
	source, name, found := d.holding(file)
	if !found {
		return file, false
	}
	if source.Kind == File {
		name = ""
	}
	_, address, _ := strings.Cut(source.URL, "://")
	return path.Join(address, source.Name, filepath.ToSlash(name)), true
}

var (
	// anyBase matches what kustomize would clone or download.
	anyBase = regexp.MustCompile(`(?i)^(git::)?((https?|ssh|file)://|github\.com[/:]|[a-z][a-z0-9-]*@[^/:]+[/:])`)
	// A repository's part of a path ends at the first of these that matches.
	repositoryEnds = []*regexp.Regexp{
		regexp.MustCompile(`^(.*?/_git/[^/]+)/*(.*)`), regexp.MustCompile(`^(.+?)//(.*)`), regexp.MustCompile(`^(.+?\.git)(?:/(.*))?$`), regexp.MustCompile(`^(/[^/]*/?[^/]*)/?(.*)`),
	}
)

// ParseBase reads an entry of a kustomization's resources. within is the path inside the download.
func ParseBase(entry string) (source Source, within string, isRemote bool) {
	if !anyBase.MatchString(entry) {
		return source, "", false
	}
	address := strings.TrimPrefix(entry, "git::")
	if strings.HasPrefix(address, "github.com") {
		address = "https://github.com/" + address[len("github.com/"):]
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" {
		// Fetching it says why that is refused.
		return Source{URL: entry}, "", true
	}
	version := cmp.Or(u.Query().Get("ref"), u.Query().Get("version"))
	if slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(u.Path)) && !strings.Contains(u.Path, "//") {
		return Source{Kind: File, URL: address}, FileName, true
	}
	for _, end := range repositoryEnds {
		if parts := end.FindStringSubmatch(u.Path); parts != nil {
			u.Path, within = parts[1], parts[2]
			break
		}
	}
	u.RawQuery = ""
	return Source{URL: u.String(), Version: version}, within, true
}

var sshURL = regexp.MustCompile(`^(?:ssh://)?[\w.-]+@([^/:]+)(?::\d+/|[:/])(.*)`)

// OverHTTPS returns the address at which a Git host usually serves a repository that is named for SSH.
func OverHTTPS(repository string) string { return sshURL.ReplaceAllString(repository, "https://$1/$2") }
