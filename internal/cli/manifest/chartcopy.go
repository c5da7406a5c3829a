package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/subgate/subgate/internal/cli/child"
	"github.com/subgate/subgate/internal/cli/confine"
)

const maxChartBytes, maxChartFiles = 100 << 20, 20_000

var errChartSize = fmt.Errorf("%w: over the limit of %d MiB and %d files in a chart", child.ErrStopped, maxChartBytes>>20, maxChartFiles)

// chartCopy writes a chart and its value files to a scratch folder, as plain files.
type chartCopy struct {
	root    confine.Root
	scratch string
	ignored gitignore.Matcher

	bytes, files int
	// schemaMayFetch says that validating the values could make helm read a URL, or a file anywhere.
	schemaMayFetch bool
}

func newChartCopy(root confine.Root, dir, scratch string) *chartCopy {
	// If it is refused, copying it says so.
	ignored, _ := ReadIgnoreFile(root, filepath.Join(dir, ".helmignore"))
	return &chartCopy{root: root, scratch: scratch, ignored: ignored}
}

// add copies a file, or a folder to the bottom.
func (c *chartCopy) add(path, name string) error {
	c.files++
	if c.files > maxChartFiles {
		return errChartSize
	}
	info, err := c.root.Stat(path)
	switch {
	case err != nil && c.ignored.Match(strings.Split(name, "/")[1:], false):
		return nil
	case errors.Is(err, syscall.ELOOP):
		return &fs.PathError{Op: "read", Path: path, Err: fmt.Errorf("%w: its links go round in a circle", child.ErrStopped)}
	case err != nil:
		return err
	case !info.IsDir():
		return c.addFile(path, name)
	}
	entries, err := c.root.ReadDir(path)
	if err == nil {
		err = os.Mkdir(filepath.Join(c.scratch, name), 0o700)
	}
	for _, entry := range entries {
		if err == nil {
			err = c.add(filepath.Join(path, entry.Name()), name+"/"+entry.Name())
		}
	}
	return err
}

func (c *chartCopy) addFile(path, name string) error {
	data, err := c.root.ReadFile(path, maxFileSize)
	if err != nil {
		return err
	}
	c.bytes += len(data)
	if c.bytes > maxChartBytes {
		return errChartSize
	}
	// A packed subchart may hold any schema.
	if filepath.Ext(name) == ".tgz" || (filepath.Base(name) == "values.schema.json" && refersElsewhere(data)) {
		c.schemaMayFetch = true
	}
	return os.WriteFile(filepath.Join(c.scratch, name), data, 0o600)
}

var (
	referenceKeys = []string{"$ref", "$dynamicRef", "$recursiveRef", "$schema"}
	// The validator has these drafts built in.
	localReference = regexp.MustCompile(`^#|^https?://json-schema\.org/(draft-0[467]/|draft/(2019-09|2020-12)/)?schema#?$`)
)

// refersElsewhere reports whether a JSON schema may name another document. One that cannot be parsed may.
func refersElsewhere(schema []byte) bool {
	if !json.Valid(schema) {
		return true
	}
	tokens, previous := json.NewDecoder(bytes.NewReader(schema)), ""
	tokens.UseNumber()
	for {
		token, err := tokens.Token()
		if err != nil {
			return false
		}
		word, isString := token.(string)
		if isString && slices.Contains(referenceKeys, previous) && !localReference.MatchString(word) {
			return true
		}
		previous = word
	}
}
