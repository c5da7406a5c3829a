package bundle

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Unpacked returns the files in a ConfigMap that OLM has unpacked a bundle image into, in OLM's order.
// It calls makeRoom, perhaps more than once, before it keeps more than most bundles need.
func Unpacked(configMap *corev1.ConfigMap, makeRoom func() error) (files [][]byte, err error) {
	if configMap.Annotations["olm.contentEncoding"] != "gzip+base64" {
		for _, name := range slices.Sorted(maps.Keys(configMap.Data)) {
			files = append(files, []byte(configMap.Data[name]))
		}
		return files, nil
	}
	kept := 0
	for _, name := range slices.Sorted(maps.Keys(configMap.BinaryData)) {
		plain, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(configMap.BinaryData[name])))
		if err != nil {
			return nil, err
		}
		file, err := io.ReadAll(io.LimitReader(plain, maxManifestBytes+1))
		files, kept = append(files, file), kept+len(file)
		if err == nil && kept > usualKeptBytes {
			err = makeRoom()
		}
		if err != nil {
			return nil, err
		}
		if kept > maxKeptBytes {
			return nil, overLimit("the size of its manifests", maxKeptBytes>>20, " MiB")
		}
	}
	return files, nil
}
