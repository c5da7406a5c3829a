package facts

import (
	"bytes"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// ManagedFields returns the fields that an entry owns. One that does not parse owns none.
func ManagedFields(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	owned := &fieldpath.Set{}
	if entry.FieldsV1 == nil || owned.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil {
		return &fieldpath.Set{}
	}
	return owned
}
