package localcatalog

import (
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// textFS reads past a byte order mark. opm would take such a JSON file for YAML, and see only its first object.
type textFS struct{ fs.FS }

func (t textFS) Open(name string) (fs.File, error) {
	file, err := t.FS.Open(name)
	if err != nil || isFolder(file) {
		return file, err
	}
	return textFile{file, transform.NewReader(file, unicode.BOMOverride(transform.Nop))}, nil
}

func isFolder(file fs.File) bool {
	info, err := file.Stat()
	return err == nil && info.IsDir()
}

type textFile struct {
	fs.File
	text io.Reader
}

func (f textFile) Read(p []byte) (int, error) { return f.text.Read(p) }
