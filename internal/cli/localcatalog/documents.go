package localcatalog

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/operator-framework/operator-registry/alpha/declcfg"
	"github.com/operator-framework/operator-registry/pkg/api"
)

// Documents returns the catalog as catalogd serves it: one JSON document a line. The caller closes it.
func (s *Server) Documents() io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(s.store.writeDocuments(json.NewEncoder(writer))) }()
	return reader
}

func (s *store) writeDocuments(out *json.Encoder) error {
	for _, entry := range s.archive.File {
		err := s.read(entry.Name, func(content *bufio.Reader) error {
			if name, isListing := strings.CutPrefix(entry.Name, listingPrefix); isListing {
				return writePackage(out, name, content)
			}
			document, err := io.ReadAll(content)
			return cmp.Or(err, out.Encode(json.RawMessage(document)))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// writePackage turns a listing back into the documents of the package, its channels and its deprecations.
func writePackage(out *json.Encoder, name string, listing *bufio.Reader) error {
	pkg, deprecations := &api.Package{}, declcfg.Deprecation{Schema: declcfg.SchemaDeprecation, Package: name}
	deprecate := func(schema, name string, notice *api.Deprecation) {
		entry := declcfg.DeprecationEntry{Reference: declcfg.PackageScopedReference{Schema: schema, Name: name}, Message: notice.GetMessage()}
		if notice != nil && !slices.Contains(deprecations.Entries, entry) {
			deprecations.Entries = append(deprecations.Entries, entry)
		}
	}
	entries := map[string][]declcfg.ChannelEntry{}
	err := unlimited.UnmarshalFrom(listing, pkg)
	for err == nil {
		b := &api.Bundle{}
		err = unlimited.UnmarshalFrom(listing, b)
		entries[b.ChannelName] = append(entries[b.ChannelName], declcfg.ChannelEntry{Name: b.CsvName, Replaces: b.Replaces, Skips: b.Skips, SkipRange: b.SkipRange})
		deprecate(declcfg.SchemaBundle, b.CsvName, b.Deprecation)
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	deprecate(declcfg.SchemaPackage, "", pkg.Deprecation)
	err = out.Encode(declcfg.Package{Schema: declcfg.SchemaPackage, Name: name, DefaultChannel: pkg.DefaultChannelName})
	for _, channel := range pkg.Channels {
		deprecate(declcfg.SchemaChannel, channel.Name, channel.Deprecation)
		err = cmp.Or(err, out.Encode(declcfg.Channel{Schema: declcfg.SchemaChannel, Package: name, Name: channel.Name, Entries: entries[channel.Name]}))
	}
	return cmp.Or(err, out.Encode(deprecations))
}
